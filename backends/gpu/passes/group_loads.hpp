// Puts independent loads side by side, ahead of the arithmetic between them. They then share one test for an interior
// tile, and are all in flight before the first is awaited.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::gpu {

void group_loads(ir::Function& function);

}  // namespace safetile::detail::gpu
