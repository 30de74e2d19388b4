// From Clang's AST to one thread's statements: functions are inlined, structs split, and pointers become offsets.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace clang {
class FunctionDecl;
}

namespace safetile::detail::port::lifter {

Kernel read_kernel(const clang::FunctionDecl& function, const LiftOptions& options);

}  // namespace safetile::detail::port::lifter
