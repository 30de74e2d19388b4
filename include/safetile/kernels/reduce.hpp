// Reductions of a whole tensor to one element. They give the same bits on every run.
#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>

namespace safetile {
namespace detail::library {

inline constexpr int reduction_tile = 4096;
/// Also the elements of the workspace.
inline constexpr std::int64_t most_partial_results = 8192;

struct Summing {
  template <class C>
  static constexpr C identity = 0;
  static auto join(const auto& a, const auto& b) { return a + b; }
  static auto finish(const auto& tile) { return reduce_sum<0>(tile); }
};

struct Maximizing {
  template <class C>
  static constexpr C identity =
      std::is_integral_v<C> ? std::numeric_limits<C>::lowest() : -std::numeric_limits<C>::infinity();
  static auto join(const auto& a, const auto& b) { return max(a, b); }
  static auto finish(const auto& tile) { return reduce_max<0>(tile); }
};

/// Row number `row` of a tensor of any rank, counting the first axis fastest.
template <class T, int... E>
Ref<T, dyn> row_of(const Ref<T, E...>& x, const Index& row) {
  if constexpr (sizeof...(E) == 1) {
    return x;
  } else {
    return row_of(x[row % x.extent(0)], row / x.extent(0));
  }
}

// Program p of n takes tiles p, p + n, ... of the rows.
template <class How, class Result, class T, int... E>
const Kernel reduction_kernel{"reduce", [](Mut<Result, 1> results, Ref<T, E...> x) {
  using C = Computed<Result>;
  constexpr int last = sizeof...(E) - 1;
  const Index tiles_in_row = ceil_div(x.extent(last), reduction_tile);
  Index tiles = tiles_in_row;
  for (int axis = 0; axis < last; ++axis) tiles *= x.extent(axis);
  Tile<C, reduction_tile> partial = How::template identity<C>;
  for (const auto tile : range(results.index(0), tiles, results.extent(0))) {
    const auto row = row_of(x, tile / tiles_in_row);
    const Index column = last == 0 ? tile : tile % tiles_in_row;
    const auto values = cast<C>(load_tile<reduction_tile>(row, {column}));
    partial = How::join(partial, where(valid_tile<reduction_tile>(row, {column}), values, How::template identity<C>));
  }
  results.store(cast<Result>(How::finish(partial)));
}};

template <class How, class Result, class T, int Rank>
Op<> reduce_into(const View<Result, 1>& result, const View<const T, Rank>& x) {
  if constexpr (Rank != 1) {
    if (is_row_major(x)) return reduce_into<How>(result, x.reshape({x.size()}));
  }
  constexpr Options options{.warps = 8};
  const auto reduce = [&]<class R, std::size_t... Axis>(const View<R, 1>& to, std::index_sequence<Axis...>) {
    if constexpr (Rank == 0) {
      return reduce_into<How>(to, x.reshape({1}));
    } else {
      return launch(reduction_kernel<How, R, T, (0 * static_cast<int>(Axis) + dyn)...>, partition(to), x).with(options);
    }
  };
  const std::int64_t programs = std::min(ceil_div(x.size(), 4 * reduction_tile), most_partial_results);
  if (programs <= 1) return reduce(result, std::make_index_sequence<Rank>{});
  using C = Computed<Result>;
  auto partials = temporary<C>(x.device(), {programs});
  return reduce(partials.view(), std::make_index_sequence<Rank>{})
      .then(launch(reduction_kernel<How, Result, C, dyn>, partition(result), partials).with({.warps = 32}));
}

template <class How, class Result, class X>
Op<> reduce_all(std::string_view name, Result& result, const X& x) {
  if (result.size() != 1) {
    throw ShapeError("st::kernels::" + std::string(name) + ": the result has shape " + shape_text(result.shape()) +
                     ", and must have one element");
  }
  return reduce_into<How>(writable(result).reshape({1}), readable(x));
}

}  // namespace detail::library

namespace kernels {

/// The sum of all of x, added up in the result's type, or in float if that is narrower.
template <class Result, class X>
Op<> sum(Result&& result, const X& x) {
  return detail::library::reduce_all<detail::library::Summing>("sum", result, x);
}

/// The largest element of x, or NaN if it has one. That of no elements is minus infinity, or the lowest integer.
template <class Result, class X>
Op<> max(Result&& result, const X& x) {
  return detail::library::reduce_all<detail::library::Maximizing>("max", result, x);
}

}  // namespace kernels
}  // namespace safetile
