// The Hopper schedule. Blocks persist. One producer thread runs the slice of the program that leads to its staged
// loads, and fills their rings through the copy engine; consumer warpgroups run the rest.
#pragma once

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

/// Emits the whole program, and plans its shared memory.
void emit_warp_specialized(Context& context, const PipelinePlan& pipelines, Depths depths);

}  // namespace safetile::detail::gpu
