// The schedule in which every warp both copies and computes: a loop's staged loads run some turns ahead by cp.async.
// A kernel with no such loop is the plain case of it.
#pragma once

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

/// Emits the whole program, and plans its shared memory.
void emit_multistage(Context& context, const PipelinePlan& pipelines, int stages);

}  // namespace safetile::detail::gpu
