// Making tiles, and moving their elements around.
#pragma once

#include <safetile/tile.hpp>

#include <cstdint>

namespace safetile {

/// 0, 1, ..., N - 1.
template <int N>
Tile<std::int64_t, N> iota(detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::trace::iota(N, location)};
}

/// The same elements in row-major order, in another shape.
template <int... To, class T, int... S>
Tile<T, To...> reshape(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  static_assert((1LL * ... * To) == (1LL * ... * S), "reshape to a shape with the same number of elements");
  return {detail::FromTrace{}, detail::trace::reshape(x.traced(), {To...}, location)};
}

template <class T, int Rows, int Columns>
Tile<T, Columns, Rows> transpose(const Tile<T, Rows, Columns>& x,
                                 detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::trace::permute(x.traced(), {1, 0}, location)};
}

}  // namespace safetile
