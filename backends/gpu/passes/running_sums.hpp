// Finds the operations of a loop that only add to a carried tile. Nothing looks at such a tile before the loop ends, so
// a product's work may run on into the next turn, and the target of a scatter may stay in shared memory.
#pragma once

#include <map>

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

/// Each such operation, with the loop's argument that it adds to.
using RunningSums = std::map<const Op*, Value>;

/// `code` is mma or insert.
RunningSums find_running_sums(const Analysis& analysis, const LayoutPlan& layouts, const Op& loop, Opcode code);

}  // namespace safetile::detail::gpu
