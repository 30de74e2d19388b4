// Folds constants, merges repeated work, and moves broadcasts last so that each operation runs at its smallest shape.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

void simplify(Function& function);

}  // namespace safetile::detail::ir
