// A wgmma on 8-bit floats keeps only about 14 bits of its running sum. Unless Options::fast_accumulation accepts that,
// each `mma(a, b, sum)` that could become one is rewritten to `mma(a, b, 0) + sum`, whose addition is in true f32.
#pragma once

#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

void promote_sums(ir::Function& function, const ir::Specialization& specialization, const Target& target);

}  // namespace safetile::detail::gpu
