#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// Drops the conditions that fixed lanes decide, and lets one comparison with an aligned bound stand for a whole
/// aligned run of indices. Neighbouring accesses then have one mask, and one check.
void merge_conditions(ir::Function& function, const ir::Specialization& specialization);

}  // namespace safetile::detail::gpu
