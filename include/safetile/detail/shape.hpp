// Compile-time shape algebra. A shape is a hana::tuple of integral constants.
#pragma once

#include <boost/hana/concat.hpp>
#include <boost/hana/integral_constant.hpp>
#include <boost/hana/replicate.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/hana/zip_with.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace safetile::detail {

namespace hana = boost::hana;

template <int... S>
using ShapeOf = hana::tuple<hana::int_<S>...>;

/// Stands for the extent of an axis along which two shapes do not broadcast.
inline constexpr int mismatch = 0;

template <std::size_t Rank, class... E>
constexpr auto with_leading_ones(hana::tuple<E...> shape) {
  return hana::concat(hana::replicate<hana::tuple_tag>(hana::int_c<1>, hana::size_c<Rank - sizeof...(E)>), shape);
}

struct BroadcastExtents {
  template <int A, int B>
  constexpr auto operator()(hana::int_<A> /*a*/, hana::int_<B> /*b*/) const {
    return hana::int_c<(A == 1 ? B : (B == 1 || A == B ? A : mismatch))>;
  }
};

template <class... A, class... B>
constexpr auto broadcast_shape(hana::tuple<A...> a, hana::tuple<B...> b) {
  constexpr std::size_t rank = sizeof...(A) > sizeof...(B) ? sizeof...(A) : sizeof...(B);
  return hana::zip_with(BroadcastExtents{}, with_leading_ones<rank>(a), with_leading_ones<rank>(b));
}

template <class First, class... Rest>
struct BroadcastAll {
  using type = First;
};
template <class First, class Second, class... Rest>
struct BroadcastAll<First, Second, Rest...> : BroadcastAll<decltype(broadcast_shape(First{}, Second{})), Rest...> {};

/// The shape that all of `Shapes` broadcast to by NumPy's rule.
template <class... Shapes>
using Broadcast = typename BroadcastAll<Shapes...>::type;

template <class Shape>
inline constexpr bool is_matched = hana::unpack(Shape{}, [](auto... e) { return ((e.value != mismatch) && ...); });

template <class From, class To>
inline constexpr bool broadcasts_to = std::is_same_v<Broadcast<From, To>, To>;

template <int Axis, int Rank>
constexpr void check_axis() {
  static_assert(Axis >= 0 && Axis < Rank, "name an axis from 0 to the tile's rank - 1");
}

/// The extent of `S...` along an axis, or 1 if there is no such axis.
template <int Axis, int... S>
inline constexpr int extent_along = [] {
  constexpr int extents[]{S..., 1};
  return Axis >= 0 && Axis < static_cast<int>(sizeof...(S)) ? extents[Axis] : 1;
}();

template <int Axis, int Extent, int... S, std::size_t... I>
constexpr auto replace_extent(ShapeOf<S...> /*shape*/, std::index_sequence<I...> /*axes*/) {
  return ShapeOf<(static_cast<int>(I) == Axis ? Extent : S)...>{};
}

/// The shape `S...` with another extent along one axis.
template <int Axis, int Extent, int... S>
using WithExtent = decltype(replace_extent<Axis, Extent>(ShapeOf<S...>{}, std::make_index_sequence<sizeof...(S)>{}));

}  // namespace safetile::detail
