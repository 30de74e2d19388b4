// Drops operations, and values carried by loops and branches, that no effect depends on.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

void remove_dead_code(Function& function);

}  // namespace safetile::detail::ir
