// AMD's schedules. Every wave both loads and multiplies, since all waves get equally many registers. A loop fetches its
// next turn while it multiplies, in clusters that passes/arrange_clusters.hpp then staggers or interleaves.
#pragma once

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

/// Emits the whole program, and plans its shared memory.
void emit_for_waves(Context& context, const PipelinePlan& pipelines, int stages);

}  // namespace safetile::detail::gpu
