// Rewrites what layouts cannot express into `extract`, which goes through shared memory: a reshape that regroups odd
// extents, and a product whose depth is no multiple of its matrix instruction's.
#pragma once

#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::gpu {

void legalize(ir::Function& function, const Target& target);

}  // namespace safetile::detail::gpu
