// The GPU passes, from optimised tile IR to the thread-level IR.
#pragma once

#include "backends/gpu/target.hpp"
#include "backends/gpu/thread_ir.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// `function` comes from ir::optimize. Throws CompileError if it does not fit the target.
Program lower(ir::Function function, const ir::Specialization& specialization, const Target& target);

}  // namespace safetile::detail::gpu
