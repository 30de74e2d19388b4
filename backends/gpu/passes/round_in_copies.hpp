// Hopper's copy engine can round floats to tf32 on their way to shared memory, so that threads need not touch them.
#pragma once

#include <set>

#include "backends/gpu/thread_ir.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::gpu {

/// Takes each Ref of floats whose every load is only cast to tf32 for a Ref of tf32, and returns those.
std::set<int> assume_rounded(ir::Function& function);

/// Makes the copies of those Refs round. Returns false if the program also reads one in some other way.
bool round_in_copies(Program& program, const std::set<int>& refs);

}  // namespace safetile::detail::gpu
