// Rewrites maths functions into the few operations that every chip has, so that back ends need no maths library
// and agree with each other.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

void expand_math(Function& function);

}  // namespace safetile::detail::ir
