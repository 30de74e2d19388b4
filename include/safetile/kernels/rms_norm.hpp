#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

template <class T, class W, int Rows, int Width>
const Kernel rms_norm_kernel{
    "rms_norm", [](Mut<T, Rows, dyn> y, Ref<T, dyn, dyn> x, Ref<W, dyn> weight, Scalar<Computed<T>> epsilon) {
  using C = Computed<T>;
  const auto values = load_rows<Rows, Width>(x);
  const auto scale = rsqrt(reduce_sum<1>(values * values) / cast<C>(x.extent(1)) + epsilon);
  store_tile(y, {0, 0}, cast<T>(values * scale * cast<C>(load_tile<Width>(weight, {0}))));
}};

template <class T, class W>
const Kernel long_rms_norm_kernel{
    "rms_norm", [](Mut<T, 1, dyn> y, Ref<T, dyn, dyn> x, Ref<W, dyn> weight, Scalar<Computed<T>> epsilon) {
  using C = Computed<T>;
  Tile<C, 1, row_piece> squares = 0;
  for (const auto piece : range(ceil_div(x.extent(1), row_piece))) {
    const auto values = load_rows<1, row_piece>(x, piece);
    squares += values * values;
  }
  const auto scale = rsqrt(reduce_sum<1>(squares) / cast<C>(x.extent(1)) + epsilon);
  for (const auto piece : pieces_backward(x.extent(1))) {
    const auto values = load_rows<1, row_piece>(x, piece);
    store_tile(y, {0, piece}, cast<T>(values * scale * cast<C>(load_tile<row_piece>(weight, {piece}))));
  }
}};

}  // namespace detail::library

namespace kernels {

/// y = x / sqrt(mean(x^2) + epsilon) * weight, along the last axis.
template <class Y, class X, class Weight>
Op<> rms_norm(Y&& y, const X& x, const Weight& weight, double epsilon = 1e-5) {
  using namespace detail::library;
  using T = ElementIn<X>;
  using W = ElementIn<Weight>;
  expect_shape("rms_norm", "y", y.shape(), x.shape());
  const auto to = as_rows(writable(y));
  const auto from = as_rows(readable(x));
  expect_shape("rms_norm", "weight", weight.shape(), {from.extent(1)});
  return by_row_width(from.extent(1), [&]<int Rows, int Width> {
    return launch(rms_norm_kernel<T, W, Rows, Width>, partition(to), from, weight, epsilon);
  }, [&] { return launch(long_rms_norm_kernel<T, W>, partition(to), from, weight, epsilon).with(long_row_options); });
}

}  // namespace kernels
}  // namespace safetile
