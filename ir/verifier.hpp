#pragma once

#include <string_view>

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// Throws InternalError, naming `after` as the step at fault, unless the function is well scoped and well typed
/// and writes only what its parameters allow.
void verify(const Function& function, std::string_view after);

}  // namespace safetile::detail::ir
