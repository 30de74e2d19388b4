#pragma once

#include <safetile/errors.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <string>

namespace safetile {

/// How many blocks a ported kernel runs along each axis, as CUDA's dim3 says it.
struct Grid {
  /// Throws ShapeError for a negative count.
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Grid(X along_x, Y along_y = 1, Z along_z = 1) : x(count(along_x)), y(count(along_y)), z(count(along_z)) {}

  /// The most on each axis, for a port that cuts the grid to its own bounds.
  static const Grid enough;

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;

  friend constexpr bool operator==(const Grid&, const Grid&) = default;

 private:
  template <std::integral N>
  static constexpr std::int64_t count(N number) {
    const auto value = static_cast<std::int64_t>(number);
    if (value < 0) throw ShapeError("a grid cannot have " + std::to_string(number) + " blocks along an axis");
    return value;
  }
};

inline constexpr Grid Grid::enough{std::numeric_limits<std::int32_t>::max(), std::numeric_limits<std::int32_t>::max(),
                                   std::numeric_limits<std::int32_t>::max()};

}  // namespace safetile
