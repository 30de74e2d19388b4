// Most of the time of a small kernel is its launch, which can overlap with the kernel before it.
#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// Makes a finished program safe to launch while its predecessor runs, and lets its successor do the same.
void start_early(Program& program);

}  // namespace safetile::detail::gpu
