#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::gpu {

/// Unrolls the short loops whose turns constants decide, and keeps only the arm that a constant condition takes. Their
/// indices and masks are then fixed, which shows neighbours, bounds and the need for barriers.
void unroll_loops(ir::Function& function);

}  // namespace safetile::detail::gpu
