// A user's mistake and a compiler bug are different errors.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// "file.cpp:12".
std::string to_string(Location location);
/// "[128, 64]".
std::string to_string(const Shape& shape);
/// "f32[128, 64]", or "f32" for a scalar.
std::string to_string(const Type& type);
/// "Mut<f32, 1, dyn>".
std::string to_string(const Parameter& parameter);

/// "kernel 'name' at file.cpp:12: what". With no location it gives the kernel's own.
std::string describe(const Function& function, Location location, std::string_view what);

/// Throws the CompileError for a kernel that cannot be compiled.
[[noreturn]] void refuse(const Function& function, Location location, std::string_view why);

/// Throws the InternalError for a state that the compiler should never reach.
[[noreturn]] void internal_error(std::string_view what, Location location = Location::here());

inline void expect(bool invariant, std::string_view what, Location location = Location::here()) {
  if (!invariant) internal_error(what, location);
}

}  // namespace safetile::detail::ir
