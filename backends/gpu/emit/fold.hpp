// Reductions and scans, in any layout: within each thread, then across lanes by shuffles, then across warps.
#pragma once

#include <functional>
#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Emits the operation's combiner on one element of each tile, left and right.
using Combiner = std::function<Regs(const Regs&, const Regs&)>;

std::vector<RegisterTile> emit_fold(Context& context, const Op& op, const Combiner& combine);

}  // namespace safetile::detail::gpu
