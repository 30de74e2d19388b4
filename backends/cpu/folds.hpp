// Reductions and scans, in vectors along either axis, in an order that depends on the shape and the machine alone.
#pragma once

#include "backends/cpu/frame.hpp"

namespace safetile::detail::cpu {

void emit_fold(Frame& frame, const ir::Op& op);

}  // namespace safetile::detail::cpu
