#pragma once

#include <vector>

#include "fusion/cost.hpp"

namespace safetile::detail::fusion {

struct TileChoice {
  ir::Shape tile;
  int keys = 64;  ///< As for Emitter.
};

/// The tiles that are worth costing for a new kernel, whose `values` reduce and are by the coordinates of `space`.
std::vector<TileChoice> tiles_for_reductions(Formulas& formulas, const Machine& machine, const View& space,
                                             const Exprs& values);

}  // namespace safetile::detail::fusion
