// Stable sorts along one axis. -0 is below +0, as for min and max; all NaNs are equal, and above everything else.
#pragma once

#include <safetile/detail/trace_fold.hpp>
#include <safetile/tile.hpp>

#include <cstdint>
#include <tuple>
#include <type_traits>

namespace safetile {

enum class Order : std::uint8_t { ascending, descending };

namespace detail {

template <int Axis, class T, int... S>
trace::Vars sorted(const Tile<T, S...>& x, int count, Order order, bool with_indices, Location location) {
  check_axis<Axis, sizeof...(S)>();
  return trace::sort({Axis, count, order == Order::descending, with_indices}, x.traced(), location);
}

}  // namespace detail

template <int Axis, class T, int... S>
Tile<T, S...> sort(const Tile<T, S...>& x, Order order = Order::ascending,
                   detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::sorted<Axis>(x, detail::extent_along<Axis, S...>, order, false, location)[0]};
}

/// For each place in the sorted order, the index along `Axis` of the element that goes there.
template <int Axis, class T, int... S>
Tile<std::int64_t, S...> argsort(const Tile<T, S...>& x, Order order = Order::ascending,
                                 detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::sorted<Axis>(x, detail::extent_along<Axis, S...>, order, true, location)[1]};
}

/// The sorted keys, and the values that stood beside them.
template <int Axis, class K, int... S, class V, int... R>
std::tuple<Tile<K, S...>, Tile<V, R...>> sort_by_key(const Tile<K, S...>& keys, const Tile<V, R...>& values,
                                                     Order order = Order::ascending,
                                                     detail::Location location = detail::Location::here()) {
  static_assert(std::is_same_v<detail::ShapeOf<S...>, detail::ShapeOf<R...>>,
                "give sort_by_key keys and values of one shape: st::broadcast the smaller");
  const auto sorted = detail::sorted<Axis>(keys, detail::extent_along<Axis, S...>, order, true, location);
  return {Tile<K, S...>(detail::FromTrace{}, sorted[0]),
          Tile<V, R...>(detail::FromTrace{}, detail::trace::reorder(values.traced(), sorted[1], Axis, location))};
}

/// The `Count` largest elements along `Axis`, largest first, and their indices; the smallest if ascending.
template <int Axis, int Count, class T, int... S>
auto top_k(const Tile<T, S...>& x, Order order = Order::descending,
           detail::Location location = detail::Location::here()) {
  detail::check_axis<Axis, sizeof...(S)>();
  static_assert(Count >= 1 && Count <= detail::extent_along<Axis, S...>,
                "write top_k<Axis, Count> with a count from 1 to the tile's extent along that axis");
  using Shape = detail::WithExtent<Axis, Count, S...>;
  const auto sorted = detail::sorted<Axis>(x, Count, order, true, location);
  return std::tuple{detail::TileOf<T, Shape>(detail::FromTrace{}, sorted[0]),
                    detail::TileOf<std::int64_t, Shape>(detail::FromTrace{}, sorted[1])};
}

}  // namespace safetile
