#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

/// For each row of a tile, how many elements exist, their mean, and the sum of their squared distances from it.
template <class C, int Rows>
struct Moments {
  Scalar<C> count = 0;
  Tile<C, Rows, 1> mean = 0;
  Tile<C, Rows, 1> squares = 0;
};

/// `columns` of the tile exist, and the rest are zeros.
template <class C, int Rows, int Width>
Moments<C, Rows> moments_of(const Tile<C, Rows, Width>& values, const Index& columns) {
  const auto count = cast<C>(min(columns, Width));
  const auto mean = reduce_sum<1>(values) / count;
  const auto distances = where(iota<Width>() < columns, values - mean, 0);
  return {count, mean, reduce_sum<1>(distances * distances)};
}

/// Sums distances from the first piece's mean, which is near enough to the row's that little cancels.
template <class T, class C = Computed<T>>
Moments<C, 1> moments_in_pieces(const Ref<T, dyn, dyn>& x) {
  const Index columns = x.extent(1);
  const auto first = load_rows<1, row_piece>(x);
  const auto shift = reduce_sum<1>(first) / cast<C>(min(columns, row_piece));
  auto sums = where(iota<row_piece>() < columns, first - shift, 0);
  auto squares = sums * sums;
  for (const auto turn : range(ceil_div(columns, row_piece) - 1)) {
    const auto values = load_rows<1, row_piece>(x, turn + 1);
    const auto distances = where(iota<row_piece>() < columns - (turn + 1) * row_piece, values - shift, 0);
    sums += distances;
    squares += distances * distances;
  }
  const auto count = cast<C>(columns);
  const auto sum = reduce_sum<1>(sums);
  return {count, shift + sum / count, max(reduce_sum<1>(squares) - sum * sum / count, 0)};
}

template <class T, class C, int Rows, int Width, class W>
void store_normalized(const Mut<T, Rows, dyn>& y, const Index& piece, const Tile<C, Rows, Width>& values,
                      const Moments<C, Rows>& row, const Ref<W, dyn>& weight, const Ref<W, dyn>& bias,
                      const Scalar<C>& epsilon) {
  const auto normalized = (values - row.mean) * rsqrt(row.squares / row.count + epsilon);
  const auto scaled = normalized * cast<C>(load_tile<Width>(weight, {piece}));
  store_tile(y, {0, piece}, cast<T>(scaled + cast<C>(load_tile<Width>(bias, {piece}))));
}

template <class T, class W, int Rows, int Width>
const Kernel layer_norm_kernel{"layer_norm", [](Mut<T, Rows, dyn> y, Ref<T, dyn, dyn> x, Ref<W, dyn> weight,
                                                Ref<W, dyn> bias, Scalar<Computed<T>> epsilon) {
  const auto values = load_rows<Rows, Width>(x);
  store_normalized(y, 0, values, moments_of(values, x.extent(1)), weight, bias, epsilon);
}};

template <class T, class W>
const Kernel long_layer_norm_kernel{"layer_norm", [](Mut<T, 1, dyn> y, Ref<T, dyn, dyn> x, Ref<W, dyn> weight,
                                                     Ref<W, dyn> bias, Scalar<Computed<T>> epsilon) {
  const auto row = moments_in_pieces(x);
  for (const auto piece : pieces_backward(x.extent(1))) {
    store_normalized(y, piece, load_rows<1, row_piece>(x, piece), row, weight, bias, epsilon);
  }
}};

}  // namespace detail::library

namespace kernels {

/// y = (x - mean) / sqrt(variance + epsilon) * weight + bias, along the last axis.
template <class Y, class X, class Weight, class Bias>
Op<> layer_norm(Y&& y, const X& x, const Weight& weight, const Bias& bias, double epsilon = 1e-5) {
  using namespace detail::library;
  using T = ElementIn<X>;
  using W = ElementIn<Weight>;
  expect_shape("layer_norm", "y", y.shape(), x.shape());
  const auto to = as_rows(writable(y));
  const auto from = as_rows(readable(x));
  expect_shape("layer_norm", "weight", weight.shape(), {from.extent(1)});
  expect_shape("layer_norm", "bias", bias.shape(), {from.extent(1)});
  return by_row_width(from.extent(1), [&]<int Rows, int Width> {
    return launch(layer_norm_kernel<T, W, Rows, Width>, partition(to), from, weight, bias, epsilon);
  }, [&] {
    return launch(long_layer_norm_kernel<T, W>, partition(to), from, weight, bias, epsilon).with(long_row_options);
  });
}

}  // namespace kernels
}  // namespace safetile
