// Drops the instructions, and then the kernel parameters, that no effect depends on. The emitters rely on it: they
// compute whatever might be needed.
#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

void remove_dead_instructions(Program& program);

}  // namespace safetile::detail::gpu
