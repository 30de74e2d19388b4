// The maths functions of CUDA, computed in double.
#pragma once

#include <optional>
#include <string_view>

#include "translate/verify/emulator/value.hpp"

namespace safetile::detail::port {

/// By the name of its form for double, such as "exp".
std::optional<int> find_function(std::string_view name);

/// A fast form, such as `__sinf`, may also be off by a small absolute error.
Real call_function(int function, Type type, Real x, Real y, bool is_fast);

}  // namespace safetile::detail::port
