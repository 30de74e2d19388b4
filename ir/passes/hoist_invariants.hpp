#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// Moves out of each counted loop what is the same in all of its turns. Fusion needs it, since it computes a value
/// where the kernel used to load it.
void hoist_invariants(Function& function);

}  // namespace safetile::detail::ir
