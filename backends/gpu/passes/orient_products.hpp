// Unless its elements have 16 bits, the B of a wgmma must lie along K in shared memory; its A may come through
// registers from any order. So a product whose A would make the better B, as where B is computed, becomes its
// transpose, and loops carry its sum transposed. A loaded B that still lies across K is copied into the other order, if
// enough rows share the cost.
#pragma once

#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

void orient_products(ir::Function& function, const ir::Specialization& specialization, const Target& target);

}  // namespace safetile::detail::gpu
