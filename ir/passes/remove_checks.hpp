// Serves st::unsafe::without_checks, which shows what the checks cost.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// Drops every `check`, and the bounds in the mask of each indexed access. The function must be as it was traced.
void remove_checks(Function& function);

}  // namespace safetile::detail::ir
