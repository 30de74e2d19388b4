// What a launch gives a compiled kernel, on every back end.
#pragma once

#include <safetile/detail/dtype.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace safetile::detail::ir {

using Extents = std::array<std::int64_t, max_rank>;

/// The extent behind a pointer that was made from a bare address.
inline constexpr std::int64_t unknown_extent = std::int64_t{1} << 56;

/// The value of one parameter: a strided tensor, or a scalar.
struct Argument {
  std::byte* data = nullptr;  ///< The device address of element (0, ..., 0), aligned to the element's size.
  Extents extents{};
  Extents strides{};  ///< In elements.
  Bits scalar = 0;    ///< For a Mut in chunks, their length.

  friend bool operator==(const Argument&, const Argument&) = default;
};

/// How many programs lie along each axis. Programs are numbered in row-major order.
using Grid = Extents;
inline constexpr Grid single_program{1, 1, 1, 1, 1, 1};

constexpr std::int64_t program_count(const Grid& grid) {
  std::int64_t count = 1;
  for (const std::int64_t extent : grid) count *= extent;
  return count;
}

struct Invocation {
  std::span<const Argument> arguments;
  Grid grid = single_program;
};

/// The index in Function::checks of a check that failed, if any did.
using Fault = std::optional<int>;
/// Added to the index of a check whose failure keeps the whole launch from writing, and so poisons nothing.
inline constexpr int declining_check = 1 << 30;

constexpr int check_index(int fault) { return fault & ~declining_check; }

}  // namespace safetile::detail::ir
