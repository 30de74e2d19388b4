// One matrix instruction of a warp, or what stands for it where the chip does not take its operands as they are.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Adds the product of the words `a` and `b` to `sums`. All three lie as fragments_of(instruction) says.
Regs multiply_fragments(Context& context, const MatrixInstruction& instruction, const Regs& a, const Regs& b,
                        const Regs& sums);

}  // namespace safetile::detail::gpu
