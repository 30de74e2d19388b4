#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// Puts each long stretch of work that matters only under one mask behind a branch on that mask, so that a warp in
/// which no lane wants it skips it. Afterwards any instruction may read a variable.
void form_branches(Program& program);

}  // namespace safetile::detail::gpu
