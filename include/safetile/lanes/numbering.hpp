#pragma once

#include <safetile/language.hpp>

#include <cstdint>

namespace safetile::detail {

template <int... S>
inline constexpr int lane_count = (1 * ... * S);

/// Each element's position in row-major order.
template <int... S>
Tile<std::int64_t, S...> lane_numbers(Location location) {
  return reshape<S...>(iota<lane_count<S...>>(location), location);
}

}  // namespace safetile::detail
