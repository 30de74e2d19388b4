#pragma once

#include "backends/amd/toolchain.hpp"
#include "backends/gpu/binary.hpp"
#include "backends/gpu/lower.hpp"
#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::amd {

/// To launch it:
/// - The arguments are `plan.parameters` in order, each aligned to its size. There are no hidden ones.
/// - The grid has one axis, of blocks of exactly `plan.threads`. It counts threads in 32 bits.
/// - Ask for no dynamic shared memory: the code object declares all of `plan.shared_bytes`.
/// - The fault flag is written at system scope, so it may lie in the host's memory.
using gpu::Binary;

/// From the result of ir::optimize to a code object of version 5, for any setting of XNACK and SRAMECC. It needs comgr
/// or Clang, but no GPU and no HIP. A cache key must hold compiler_identity().
Binary compile(const ir::Function& optimized, const ir::Specialization& specialization, const gpu::Target& target,
               const gpu::StageWriter& write_stage = {});

}  // namespace safetile::detail::amd
