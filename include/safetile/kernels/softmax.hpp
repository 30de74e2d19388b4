#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

template <class T, int Rows, int Width>
const Kernel softmax_kernel{"softmax", [](Mut<T, Rows, dyn> y, Ref<T, dyn, dyn> x) {
  const auto values = load_rows<Rows, Width>(x, 0, minus_infinity);
  const auto powers = exp_for<T>(values - reduce_max<1>(values));
  store_tile(y, {0, 0}, cast<T>(powers * (1 / reduce_sum<1>(powers))));
}};

template <class T>
const Kernel long_softmax_kernel{"softmax", [](Mut<T, 1, dyn> y, Ref<T, dyn, dyn> x) {
  const auto row = exp_sum_in_pieces(x);
  const auto scale = 1 / row.sum;
  for (const auto piece : pieces_backward(x.extent(1))) {
    store_tile(y, {0, piece}, cast<T>(exp_for<T>(load_rows<1, row_piece>(x, piece) - row.shift) * scale));
  }
}};

}  // namespace detail::library

namespace kernels {

/// y = softmax of x along its last axis.
template <class Y, class X>
Op<> softmax(Y&& y, const X& x) {
  using namespace detail::library;
  using T = ElementIn<X>;
  expect_shape("softmax", "y", y.shape(), x.shape());
  const auto to = as_rows(writable(y));
  const auto from = as_rows(readable(x));
  return by_row_width(from.extent(1), [&]<int Rows, int Width> {
    return launch(softmax_kernel<T, Rows, Width>, partition(to), from);
  }, [&] { return launch(long_softmax_kernel<T>, partition(to), from).with(long_row_options); });
}

}  // namespace kernels
}  // namespace safetile
