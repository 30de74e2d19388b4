#pragma once

#include <safetile/detail/layout.hpp>

#include <string>

namespace safetile::detail {

/// "[200, 33]".
inline std::string describe(Integers values) {
  std::string text;
  for (const std::int64_t value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "[" + text + "]";
}

}  // namespace safetile::detail
