#include "ir/diagnostics.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>
#include <safetile/errors.hpp>

#include <array>

namespace safetile::detail::ir {

std::string to_string(Location location) {
  return location.file == nullptr ? "an unknown line" : fmt::format("{}:{}", location.file, location.line);
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

std::string to_string(const Type& type) {
  return name_of(type.dtype) + (type.is_scalar() ? "" : to_string(type.shape));
}

std::string to_string(const Parameter& parameter) {
  if (parameter.raw) return fmt::format("Pointer<{}>", name_of(parameter.dtype));
  constexpr std::array kinds{"Ref", "Mut", "Atomic", "Scalar"};
  std::string text = fmt::format("{}<{}", kinds[static_cast<std::size_t>(parameter.kind)], name_of(parameter.dtype));
  for (int axis = 0; axis < parameter.rank; ++axis) {
    text += ", " + (parameter.extents[axis] == dyn ? "dyn" : std::to_string(parameter.extents[axis]));
  }
  return text + ">";
}

std::string describe(const Function& function, Location location, std::string_view what) {
  return fmt::format("kernel '{}' at {}: {}", function.name,
                     to_string(location.file == nullptr ? function.location : location), what);
}

void refuse(const Function& function, Location location, std::string_view why) {
  throw CompileError(describe(function, location, why));
}

void internal_error(std::string_view what, Location location) {
  throw InternalError(fmt::format("a bug in safetile ({}): {}. Please report it.", to_string(location), what));
}

}  // namespace safetile::detail::ir
