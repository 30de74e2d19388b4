#pragma once

#include "fusion/formula.hpp"

namespace safetile::detail::fusion {

/// Makes reductions that were written for different tiles and types alike: it drops the rounding of stored values and
/// the padding of last tiles, and gives outermost reductions of one length the same variable.
Exprs align_reductions(Formulas& formulas, const Exprs& roots);

}  // namespace safetile::detail::fusion
