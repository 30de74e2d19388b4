#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// A loop that spends much of its time on the bounds of gathers and scatters gets a copy without them. A program runs
/// that copy if one test, made ahead, shows that no lane leaves the bounds in any turn.
void hoist_checks(ir::Function& function, const ir::Specialization& specialization);

}  // namespace safetile::detail::gpu
