// Reductions along one axis, which stays with extent 1, and the matrix product.
#pragma once

#include <safetile/detail/fold.hpp>

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

template <int Axis, class T, int... S>
auto find_extreme(Opcode extreme, const Tile<T, S...>& x, Location location) {
  check_fold_axis<Axis, S...>();
  check_element<Accepts::numbers, T>();
  return TileOf<std::int64_t, WithExtent<Axis, 1, S...>>(FromTrace{},
                                                         trace::find_extreme(extreme, x.traced(), Axis, location));
}

template <class T>
using Accumulator = std::conditional_t<accumulator_type(dtype_of<T>) == DType::i32, std::int32_t, Computed<T>>;

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAFETILE_REDUCTION(name, combiner, accepts, Result)                                                            \
  template <int Axis, class T, int... S>                                                                               \
  auto name(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {                            \
    detail::check_fold_axis<Axis, S...>();                                                                             \
    using Answer = detail::TileOf<Result, detail::WithExtent<Axis, 1, S...>>;                                          \
    return detail::fold_by<Answer, detail::Accepts::accepts>(detail::Opcode::combiner, {detail::Opcode::reduce, Axis}, \
                                                             x, location);                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The sum or product of a narrow float is a float.
SAFETILE_REDUCTION(reduce_sum, add, numbers, detail::Computed<T>)
SAFETILE_REDUCTION(reduce_product, mul, numbers, detail::Computed<T>)
// These two give NaN if there is one.
SAFETILE_REDUCTION(reduce_max, max, numbers, T)
SAFETILE_REDUCTION(reduce_min, min, numbers, T)
SAFETILE_REDUCTION(reduce_and, bit_and, bits, T)
SAFETILE_REDUCTION(reduce_or, bit_or, bits, T)
SAFETILE_REDUCTION(reduce_xor, bit_xor, bits, T)
SAFETILE_REDUCTION(reduce_all, bit_and, truths, bool)
SAFETILE_REDUCTION(reduce_any, bit_or, truths, bool)

#undef SAFETILE_REDUCTION

/// Reduces by `combine(left, right)`, a lambda on scalars that is associative and commutative, and for which
/// `identity` changes nothing. Narrow floats are combined, and returned, as float.
template <int Axis, class T, int... S, class Identity, class Combine>
auto reduce(const Tile<T, S...>& x, Identity identity, Combine combine,
            detail::Location location = detail::Location::here()) {
  detail::check_fold_axis<Axis, S...>();
  return detail::fold_tile<detail::WithExtent<Axis, 1, S...>>({detail::Opcode::reduce, Axis}, x, identity, combine,
                                                              location);
}

/// The same over a tuple of tiles of one shape: `combine(left..., right...)` returns a tuple, and so does this.
template <int Axis, class T, int... S, class... Rest, class Identities, class Combine>
auto reduce(const std::tuple<Tile<T, S...>, Rest...>& tiles, Identities identities, Combine combine,
            detail::Location location = detail::Location::here()) {
  detail::check_fold_axis<Axis, S...>();
  return detail::fold_tiles<detail::WithExtent<Axis, 1, S...>, Tile<T, S...>>(
      {detail::Opcode::reduce, Axis}, tiles, identities, combine, std::index_sequence_for<T, Rest...>{}, location);
}

/// The index along `Axis` of the first NaN, or else of the first largest element.
template <int Axis, class T, int... S>
auto argmax(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::find_extreme<Axis>(detail::Opcode::max, x, location);
}

/// The index along `Axis` of the first NaN, or else of the first smallest element.
template <int Axis, class T, int... S>
auto argmin(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::find_extreme<Axis>(detail::Opcode::min, x, location);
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
