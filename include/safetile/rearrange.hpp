// Making tiles, and moving their elements around. Tiles are values: what "writes" to one returns a new tile.
#pragma once

#include <safetile/detail/trace_rearrange.hpp>
#include <safetile/indexed_access.hpp>
#include <safetile/tile.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail {

template <int... Axes>
inline constexpr bool is_permutation =
    ((Axes >= 0 && Axes < static_cast<int>(sizeof...(Axes))) && ...) &&
    (0U | ... | (1U << (static_cast<unsigned>(Axes) % 32))) == (1U << sizeof...(Axes)) - 1;

template <std::size_t Rank>
using Offsets = std::type_identity_t<IndexList<Rank, ShapeOf<>>>;

}  // namespace detail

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

/// Repeats `x` along its axes of extent 1, and along new leading axes.
template <int... To, class T, int... S>
Tile<T, To...> broadcast(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::convert_at<Tile<T, To...>>(x, location);
}

/// Axis `i` of the result is axis `Axes[i]` of `x`.
template <int... Axes, class T, int... S>
auto permute(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  static_assert(sizeof...(Axes) == sizeof...(S) && detail::is_permutation<Axes...>,
                "give permute each axis of the tile once, as in st::permute<2, 0, 1>");
  return Tile<T, detail::extent_along<Axes, S...>...>(detail::FromTrace{},
                                                      detail::trace::permute(x.traced(), {Axes...}, location));
}

template <class T, int Rows, int Columns>
Tile<T, Columns, Rows> transpose(const Tile<T, Rows, Columns>& x,
                                 detail::Location location = detail::Location::here()) {
  return permute<1, 0>(x, location);
}

/// The elements along `Axis` in the opposite order.
template <int Axis, class T, int... S>
Tile<T, S...> flip(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  detail::check_axis<Axis, sizeof...(S)>();
  return {detail::FromTrace{}, detail::trace::flip(x.traced(), Axis, location)};
}

/// Joins tiles along `Axis`. They agree in element type and in every other extent.
template <int Axis, class T, int... S, class U, int... R>
auto concatenate(const Tile<T, S...>& a, const Tile<U, R...>& b, detail::Location location = detail::Location::here()) {
  detail::check_axis<Axis, sizeof...(S)>();
  static_assert(detail::dtype_of<T> == detail::dtype_of<U>, "concatenate tiles of one element type: st::cast one");
  static_assert(std::is_same_v<detail::WithExtent<Axis, 1, S...>, detail::WithExtent<Axis, 1, R...>>,
                "concatenate tiles of one rank, whose extents differ only along the axis that joins them");
  constexpr int extent = detail::extent_along<Axis, S...> + detail::extent_along<Axis, R...>;
  return detail::TileOf<T, detail::WithExtent<Axis, extent, S...>>(
      detail::FromTrace{}, detail::trace::concatenate(a.traced(), b.traced(), Axis, location));
}

template <int Axis, detail::AnyTile A, detail::AnyTile B, detail::AnyTile C, detail::AnyTile... Rest>
auto concatenate(const A& a, const B& b, const C& c, const Rest&... rest) {
  return concatenate<Axis>(concatenate<Axis>(a, b, detail::Location{}), c, rest...);
}

/// The `To...` elements of `x` that start at `offsets`. What lies outside `x` is padded, as by a load.
template <int... To, class T, int... S>
Tile<T, To...> slice(const Tile<T, S...>& x, const detail::Offsets<sizeof...(S)>& offsets,
                     const detail::GatherOption<T, detail::ShapeOf<To...>>& first = {},
                     const detail::GatherOption<T, detail::ShapeOf<To...>>& second = {},
                     detail::Location location = detail::Location::here()) {
  static_assert(sizeof...(To) == sizeof...(S), "give slice one extent for each axis, as in st::slice<4, 8>(t, {i, j})");
  return {detail::FromTrace{}, detail::trace::slice(x.traced(), offsets.vars, {To...},
                                                    detail::merge(first.options, second.options, location), location)};
}

/// `x` with `part` laid over it from `offsets` on. What lies outside `x` is dropped, as by a store.
template <class T, int... S, class U, int... R>
[[nodiscard("a tile is a value: assign the result")]] Tile<T, S...> with_slice(
    const Tile<T, S...>& x, const detail::Offsets<sizeof...(S)>& offsets, const Tile<U, R...>& part,
    detail::Location location = detail::Location::here()) {
  static_assert(sizeof...(R) == sizeof...(S), "give with_slice a part of the tile's rank: st::reshape it");
  return {detail::FromTrace{},
          detail::trace::with_slice(x.traced(), offsets.vars, detail::scattered<T>(part, location), location)};
}

/// The elements of a tile at `indices`, one index tile for each axis.
template <class T, int... E, class I, int... S, std::size_t N>
Tile<T, S...> gather(const Tile<T, E...>& x, const Tile<I, S...> (&indices)[N],
                     const detail::GatherOption<T, detail::ShapeOf<S...>>& first = {},
                     const detail::GatherOption<T, detail::ShapeOf<S...>>& second = {},
                     detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::trace::gather(x.traced(), detail::index_list<sizeof...(E)>(indices),
                                                     detail::merge(first.options, second.options, location), location)};
}

template <int... S, class T, int... E>
auto gather(const Tile<T, E...>& x, const detail::IndicesFor<Tile<T, S...>, E...>& indices,
            const detail::GatherOption<T, void>& first = {}, const detail::GatherOption<T, void>& second = {},
            detail::Location location = detail::Location::here()) {
  const detail::Unshaped<T> values{detail::trace::gather(
      x.traced(), indices.vars, detail::merge(first.options, second.options, location), location)};
  if constexpr (sizeof...(S) == 0) {
    return values;
  } else {
    return Tile<T, S...>(values, location);
  }
}

#define SAFETILE_TILE_SCATTER(name, how, accepts)                                                                     \
  template <class T, int... E, class X>                                                                               \
  [[nodiscard("a tile is a value: assign the result")]] Tile<T, E...> name(                                           \
      const Tile<T, E...>& x, const detail::IndicesFor<X, E...>& indices, const X& values,                            \
      const detail::MaskArgument<void>& mask, detail::Location location = detail::Location::here()) {                 \
    detail::check_element<detail::Accepts::accepts, T>();                                                             \
    return {detail::FromTrace{}, detail::trace::scatter(detail::Combine::how, x.traced(), indices.vars,               \
                                                        detail::scattered<T>(values, location), mask.var, location)}; \
  }                                                                                                                   \
  template <class T, int... E, class X>                                                                               \
  Tile<T, E...> name(const Tile<T, E...>& x, const detail::IndicesFor<X, E...>&, const X&) {                          \
    static_assert(detail::never<T>, "add st::mask(m), or st::all if padding cannot reach this " #name);               \
    return x;                                                                                                         \
  }

/// `x` with `values` at `indices`. Where an index repeats, one of its values stays.
SAFETILE_TILE_SCATTER(scatter, exchange, anything)
/// `x` with `values` added at `indices`. Where an index repeats, all of its values count, in any order.
SAFETILE_TILE_SCATTER(scatter_add, add, numbers)

#undef SAFETILE_TILE_SCATTER

}  // namespace safetile
