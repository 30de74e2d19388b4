#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail::library {

/// Each has 4096 elements, which keeps enough bytes in flight.
inline constexpr auto gemv_tiles = std::to_array<GemmTile>({{1, 1, 4096}, {4, 1, 1024}, {32, 1, 128}, {256, 1, 16}});

// The result has a row for each part of the sum.
template <class Y, class T, int Rows, int Width>
const Kernel gemv_kernel{"gemv", [](Mut<Y, 1, Rows> y, Ref<T, dyn, dyn> a, Ref<T, dyn> x) {
  using Sum = Accumulator<T>;
  constexpr int loads = sizeof(T) == 1 ? 2 : 1;
  Tile<Sum, Rows, Width> sums = 0;
  for (const auto step : steps_of_split(ceil_div(a.extent(1), loads * Width), y.index(0), y.extent(0))) {
    for (int i = 0; i < loads; ++i) {
      const Index k = step * loads + i;
      sums += cast<Sum>(load_tile<Rows, Width>(a, {y.index(1), k})) * cast<Sum>(load_tile<Width>(x, {k}));
    }
  }
  y.store(cast<Y>(reshape<1, Rows>(reduce_sum<1>(sums))));
}};

/// The tile is long on the axis whose elements are adjacent, unless the matrix is short there.
inline std::size_t gemv_tile_for(std::int64_t rows, std::int64_t depth, bool by_columns) {
  if (rows < 4) return 0;
  if (by_columns) return rows > 128 ? 3 : rows > 4 ? 2 : 1;
  if (depth >= 4096) return 0;
  return depth > 512 ? 1 : depth > 32 ? 2 : 3;
}

/// A multiprocessor needs several programs to keep the memory busy. Each part has enough steps to repay the join.
inline std::int64_t gemv_splits(const Device& device, std::int64_t programs, std::int64_t steps) {
  const std::int64_t wanted = std::int64_t{8} * device.processors();
  if (2 * programs > wanted || steps < 16) return 1;
  return even_splits(steps, std::min(wanted / std::max<std::int64_t>(programs, 1), steps / 4));
}

}  // namespace detail::library

namespace kernels {

/// y = a x, for a matrix at any strides.
template <class Y, class A, class X>
Op<> gemv(Y&& y, const A& a, const X& x) {
  using namespace detail::library;
  using T = ElementIn<A>;
  static_assert(rank_of<Y> == 1 && rank_of<A> == 2 && rank_of<X> == 1, "pass a vector, a matrix and a vector");
  static_assert(std::is_same_v<T, ElementIn<X>>, "give a and x one element type");
  const auto [rows, depth] = a.shape();
  expect_shape("gemv", "y", y.shape(), {rows});
  expect_shape("gemv", "x", x.shape(), {depth});
  const std::size_t tile = gemv_tile_for(rows, depth, a.stride(0) < a.stride(1));
  const auto multiply = [&]<class Result>(const View<Result, 2>& result) {
    return with_tile<gemv_tiles>(tile, [&]<int Rows, int Columns, int Width> {
      return launch(gemv_kernel<Result, T, Rows, Width>, partition(result), a, x);
    });
  };
  const auto to = writable(y).reshape({1, rows});
  const std::int64_t splits =
      gemv_splits(a.device(), ceil_div(rows, gemv_tiles[tile].rows), ceil_div(depth, gemv_tiles[tile].depth));
  if (splits == 1) return multiply(to);
  auto partials = temporary<detail::Accumulator<T>>(a.device(), {splits, 1, rows});
  return multiply(partials.reshape({splits, rows})).then(join_splits(to, partials, splits));
}

}  // namespace kernels
}  // namespace safetile
