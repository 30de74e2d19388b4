// `mma`: both factors are packed in the type of the sum, which is then updated in blocks that stay in registers.
#pragma once

#include "backends/cpu/frame.hpp"

namespace safetile::detail::cpu {

void emit_product(const Frame& frame, const ir::Op& op);

}  // namespace safetile::detail::cpu
