// Matrix products by a warp's matrix instruction, or by multiply-adds.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// The words of A by row, and of B by column, for one step along K.
using Slice = std::array<std::map<int, Regs>, 2>;

struct Overlap {
  /// Runs once, early among the product's instructions.
  std::function<void()> meanwhile{};
  /// For a running sum by warps: the variables in which each turn leaves its last slice for the next to multiply. That
  /// work then covers the wait for the next turn's first slice.
  const Slice* postponed = nullptr;
};

RegisterTile emit_product(Context& context, const Op& product, const Overlap& overlap = {});

/// A product in a few clusters of instructions, each with raised priority. A cluster's operands are read ahead of the
/// one before it, so where the last one's would be, `before_last` runs.
RegisterTile multiply_in_clusters(Context& context, const Op& product, const std::function<void()>& before_last);

/// Before the loop, and after it, where `sums` are the variables of the carried sum.
Slice declare_postponed(Context& context, const Op& product);
void finish_postponed(Context& context, const Op& product, const Slice& postponed, const RegisterTile& sums);

}  // namespace safetile::detail::gpu
