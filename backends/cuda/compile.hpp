#pragma once

#include "backends/cuda/nvrtc.hpp"
#include "backends/gpu/binary.hpp"
#include "backends/gpu/lower.hpp"
#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::cuda {

using gpu::Binary;

/// From the result of ir::optimize to a cubin. It needs NVRTC, but no GPU and no driver.
Binary compile(const ir::Function& optimized, const ir::Specialization& specialization, const gpu::Target& target,
               Purpose purpose, const gpu::StageWriter& write_stage = {});

}  // namespace safetile::detail::cuda
