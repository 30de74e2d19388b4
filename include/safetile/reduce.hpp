// Reductions along one axis, which stays with extent 1, and the matrix product.
#pragma once

#include <safetile/detail/elementwise.hpp>

#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail {

template <int Axis, class Result, class T, int... S>
auto reduce_with(Opcode combiner, const Tile<T, S...>& x, Location location) {
  static_assert(Axis >= 0 && Axis < static_cast<int>(sizeof...(S)),
                "reduce along an axis from 0 to the tile's rank - 1");
  return TileOf<Result, WithExtent<Axis, 1, S...>>(
      FromTrace{}, trace::cast(trace::reduce(combiner, x.traced(), Axis, location), dtype_of<Result>, location));
}

template <class T>
using Accumulator = std::conditional_t<accumulator_type(dtype_of<T>) == DType::i32, std::int32_t, Computed<T>>;

}  // namespace detail

/// The sum along `Axis`; that of a narrow float is a float.
template <int Axis, class T, int... S>
auto reduce_sum(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::numbers, T>();
  return detail::reduce_with<Axis, detail::Computed<T>>(detail::Opcode::add, x, location);
}

/// The largest element along `Axis`, or NaN if there is one.
template <int Axis, class T, int... S>
auto reduce_max(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::numbers, T>();
  return detail::reduce_with<Axis, T>(detail::Opcode::max, x, location);
}

/// The smallest element along `Axis`, or NaN if there is one.
template <int Axis, class T, int... S>
auto reduce_min(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::numbers, T>();
  return detail::reduce_with<Axis, T>(detail::Opcode::min, x, location);
}

/// sum + a x b, for `a` of [M, K] and `b` of [K, N]. Narrow floats sum in float, and 8-bit integers in int32.
template <class A, int... SA, class B, int... SB, detail::TileOrNumber Sum>
auto mma(const Tile<A, SA...>& a, const Tile<B, SB...>& b, const Sum& sum,
         detail::Location location = detail::Location::here()) {
  static_assert(sizeof...(SA) == 2 && sizeof...(SB) == 2, "give mma tiles of rank 2: st::reshape them");
  static_assert(detail::dtype_of<A> == detail::dtype_of<B>, "give mma two tiles of one element type: st::cast one");
  detail::check_element<detail::Accepts::numbers, A>();
  constexpr int a_extents[]{SA..., 1, 1};
  constexpr int b_extents[]{SB..., 1, 1};
  static_assert(a_extents[1] == b_extents[0], "give mma an [M, K] and a [K, N] tile: these inner extents differ");
  using Result = Tile<detail::Accumulator<A>, a_extents[0], b_extents[1]>;
  static_assert(!detail::AnyTile<Sum> || std::is_same_v<detail::ElementOf<Sum>, detail::Accumulator<A>>,
                "give mma a float sum (double for double operands, int32 for 8-bit integers), and st::cast afterwards");
  return Result(detail::FromTrace{}, detail::trace::mma(a.traced(), b.traced(),
                                                        detail::convert_at<Result>(sum, location).traced(), location));
}

}  // namespace safetile
