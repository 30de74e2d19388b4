// Which of the original's arguments and variables each parameter of a port stands for.
#pragma once

#include <string>
#include <vector>

#include "translate/verify/emulator/machine.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

/// Some bytes of a buffer, or else of an argument, or else zeros for a variable that the original never uses.
struct Binding {
  int buffer = -1;
  int argument = -1;
  std::int64_t offset = 0;
  std::int64_t bytes = -1;  ///< Negative for the whole buffer.
};

/// The original, ready to run beside a port.
struct BoundKernel {
  Program program;
  LaunchShape shape;
  std::vector<Binding> bindings;  ///< For each parameter.
};

/// Throws CannotVerify if the parameters do not fit.
BoundKernel bind(const clang::FunctionDecl& original, const Port&);

/// The definition of `call_port`, which programs/arguments.hpp declares.
std::string port_call(const Port&);

}  // namespace safetile::detail::port
