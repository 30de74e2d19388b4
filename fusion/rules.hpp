// The ways to make one stage of two. Each throws Refusal where it does not apply, and may throw CompileError at a tile
// that is too large.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fusion/cost.hpp"

namespace safetile::detail::fusion {

struct DescribedStage {
  Stage stage;
  Description description;
};

/// A stage and a later one that could run right after it.
struct Pair {
  Formulas& formulas;
  const DescribedStage& producer;
  const DescribedStage& consumer;
  /// The producer's outputs that must still reach memory.
  std::vector<View> kept;

  bool keeps(const View& view) const;
  /// The producer's outputs, or its obstacle.
  const std::vector<Output>& produced() const;
  /// What the producer leaves in a view, by the view's coordinates. Null if it writes none of it.
  Expr contents(const View& view) const;
};

/// The outputs of both, as views of one shape.
std::vector<Output> compose(const Pair& pair);
/// The formulas of such outputs, all by the coordinates of the first.
Exprs on_first_coordinates(Formulas& formulas, const std::vector<Output>& outputs);
/// A new kernel that stores those `values`. `keys` is as for Emitter.
Stage generate(Formulas& formulas, const std::vector<Output>& outputs, const Exprs& values, const ir::Shape& tile,
               int keys, Location where);

/// The consumer's kernel, computing each tile that it loaded from the producer. With `shares_halos`, neighbouring tiles
/// are cut from one that holds them all.
Stage pull_producer(const Pair& pair, bool shares_halos);
/// The producer's kernel, going on to the consumer's outputs wherever it stores.
Stage push_consumer(const Pair& pair);
/// Both kernels, one after the other in each program. The consumer may load only tiles that the same program stored.
Stage concatenate(const Pair& pair);

/// For the loads in some formulas that read each element of `target` once: the same elements as a view whose
/// coordinates are the formulas' own.
std::optional<View> as_read_by(Formulas& formulas, const std::vector<Output>& readers, const View& target);
/// What a load gives, if its tensor holds `elements`: they are padded where it is masked or outside.
ir::Value padded_like(ir::Builder& builder, const ir::Op& load, const Site& site, ir::Value elements);

}  // namespace safetile::detail::fusion
