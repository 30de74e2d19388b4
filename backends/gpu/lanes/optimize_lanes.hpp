#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// Runs the passes of this folder, if the function is written thread by thread (ir/lane_profile.hpp).
void optimize_lanes(ir::Function& function, const ir::Specialization& specialization);

}  // namespace safetile::detail::gpu
