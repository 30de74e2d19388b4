#pragma once

#include <safetile/kernels/layer_norm.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace safetile {
namespace detail::library {

template <class Y, class C, int Rows>
Tile<Y, Rows, 1> variance_from(const Tile<C, Rows, 1>& squares, const Index& count, const Index& correction) {
  return cast<Y>(squares / cast<C>(max(count - correction, 0)));
}

template <class Y, class T, int Rows, int Width>
const Kernel variance_kernel{"variance", [](Mut<Y, Rows, 1> y, Ref<T, dyn, dyn> x, Index correction) {
  y.store(variance_from<Y>(moments_of(load_rows<Rows, Width>(x), x.extent(1)).squares, x.extent(1), correction));
}};

template <class Y, class T>
const Kernel long_variance_kernel{"variance", [](Mut<Y, 1, 1> y, Ref<T, dyn, dyn> x, Index correction) {
  y.store(variance_from<Y>(moments_in_pieces(x).squares, x.extent(1), correction));
}};

template <class T, class C = Computed<T>>
const Kernel piece_moments_kernel{"variance", [](Mut<C, 1, 1> means, Mut<C, 1, 1> squares, Ref<T, dyn, dyn> x) {
  const Index piece = means.index(1);
  const auto moments = moments_of(load_rows<1, row_piece>(x, piece), x.extent(1) - piece * row_piece);
  means.store(moments.mean);
  squares.store(moments.squares);
}};

// A row's squares are those within its pieces, and those of each piece's mean from the row's.
template <class Y, class C, int Width = 1024>
const Kernel joined_variance_kernel{
    "variance", [](Mut<Y, 1, 1> y, Ref<C, dyn, dyn> means, Ref<C, dyn, dyn> squares, Index columns, Index correction) {
  const auto counts = [&](const Index& part) {
    return cast<C>(clamp(columns - (part * Width + iota<Width>()) * row_piece, 0, row_piece));
  };
  const Index parts = ceil_div(means.extent(1), Width);
  Tile<C, 1, Width> sums = 0;
  for (const auto part : range(parts)) sums += counts(part) * load_rows<1, Width>(means, part);
  const auto mean = reduce_sum<1>(sums) / cast<C>(columns);
  sums = 0;
  for (const auto part : range(parts)) {
    const auto distances = load_rows<1, Width>(means, part) - mean;
    sums += load_rows<1, Width>(squares, part) + counts(part) * distances * distances;
  }
  y.store(variance_from<Y>(reduce_sum<1>(sums), columns, correction));
}};

template <class Y, class T>
Op<> variance_by_pieces(const View<Y, 2>& y, const View<const T, 2>& x, std::int64_t correction) {
  using C = Computed<T>;
  auto means = temporary<C>(x.device(), {x.extent(0), ceil_div(x.extent(1), row_piece)});
  auto squares = temporary<C>(x.device(), means.shape());
  return launch(piece_moments_kernel<T>, partition(means), partition(squares), x)
      .then(launch(joined_variance_kernel<Y, C>, partition(y), means, squares, x.extent(1), correction));
}

}  // namespace detail::library

namespace kernels {

/// Along the last axis, which y lacks: the sum of squared distances from the mean, over the count less `correction`.
template <class Y, class X>
Op<> variance(Y&& y, const X& x, std::int64_t correction = 0) {
  using namespace detail::library;
  using Result = ElementIn<Y>;
  using T = ElementIn<X>;
  static_assert(rank_of<Y> + 1 == rank_of<X>, "give the result the shape of x without its last axis");
  static_assert(detail::is_float(detail::dtype_of<T>), "pass a tensor of floats");
  std::array<std::int64_t, rank_of<Y>> leading{};
  std::copy_n(x.shape().begin(), leading.size(), leading.begin());
  expect_shape("variance", "y", y.shape(), leading);
  const auto to = writable(y).reshape({y.size(), 1});
  const auto from = as_rows(readable(x));
  if (has_few_long_rows(from)) return variance_by_pieces(to, from, correction);
  return by_row_width(from.extent(1), [&]<int Rows, int Width> {
    return launch(variance_kernel<Result, T, Rows, Width>, partition(to), from, correction);
  }, [&] { return launch(long_variance_kernel<Result, T>, partition(to), from, correction).with(long_row_options); });
}

}  // namespace kernels
}  // namespace safetile
