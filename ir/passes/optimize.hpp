// The passes that every compiling back end runs first.
#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::ir {

/// Binds a traced function, whose contract is extracted, to one specialisation, and optimises it.
Function optimize(Function function, const Specialization& specialization);

}  // namespace safetile::detail::ir
