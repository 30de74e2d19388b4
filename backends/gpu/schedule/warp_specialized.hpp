// The Hopper schedule. Blocks persist. One producer thread runs the slice of the program that leads to its staged
// loads, and fills their rings through the copy engine; consumer warpgroups run the rest.
#pragma once

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

void emit_warp_specialized(Context& context, const PipelinePlan& pipelines, int stages);

}  // namespace safetile::detail::gpu
