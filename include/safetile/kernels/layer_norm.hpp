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

template <class T>
Moments<Computed<T>, 1> moments_in_pieces(const Ref<T, dyn, dyn>& x) {
  Moments<Computed<T>, 1> row;
  for (const auto piece : range(ceil_div(x.extent(1), row_piece))) {
    const auto part = moments_of(load_rows<1, row_piece>(x, piece), x.extent(1) - piece * row_piece);
    const auto step = part.mean - row.mean;
    const auto share = part.count / (row.count + part.count);
    row = {row.count + part.count, row.mean + step * share,
           row.squares + part.squares + step * step * row.count * share};
  }
  return row;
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
const Kernel long_layer_norm_kernel{
    "layer_norm",
    [](Mut<T, 1, dyn> y, Ref<T, dyn, dyn> x, Ref<W, dyn> weight, Ref<W, dyn> bias, Scalar<Computed<T>> epsilon) {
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
  return by_row_width(
      from.extent(1),
      [&]<int Rows, int Width> {
        return launch(layer_norm_kernel<T, W, Rows, Width>, partition(to), from, weight, bias, epsilon);
      },
      [&] { return launch(long_layer_norm_kernel<T, W>, partition(to), from, weight, bias, epsilon); });
}

}  // namespace kernels
}  // namespace safetile
