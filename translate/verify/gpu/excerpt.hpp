// Cuts a kernel out of its files, which often do not compile whole.
#pragma once

#include <string>

namespace clang {
class FunctionDecl;
}

namespace safetile::detail::port {

/// The kernel with the declarations and macros that it needs, as they were written, after the #includes that they need.
std::string excerpt_of(const clang::FunctionDecl& kernel);

/// "c++17" or "c++20", for nvcc.
std::string standard_of(const clang::FunctionDecl& kernel);

}  // namespace safetile::detail::port
