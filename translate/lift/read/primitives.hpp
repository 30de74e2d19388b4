// What CUDA's built-in functions mean.
#pragma once

#include <string_view>

#include "translate/lift/read/memory.hpp"

namespace safetile::detail::port::lifter {

/// Emits a call of a function that has no body, whose arguments are numbers and pointers. Refuses those it does not
/// know.
Value call_primitive(Memory& memory, std::string_view name, const std::vector<Leaf>& arguments,
                     std::optional<Type> result);

}  // namespace safetile::detail::port::lifter
