// Which program a block runs: the grid is flattened to one axis, in an order of the compiler's choosing.
#pragma once

#include <array>
#include <functional>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

using ProgramId = std::array<Reg, max_rank>;

/// Calls `body` to emit one program: once, or in a loop if the plan is persistent. The two blocks of a cluster run
/// neighbours along `cluster_axis`.
void for_each_program(Context& context, int cluster_axis, const std::function<void(const ProgramId&)>& body);

/// This block's number in its cluster.
Reg cluster_rank(Context& context);

}  // namespace safetile::detail::gpu
