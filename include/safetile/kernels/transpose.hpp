#pragma once

#include <safetile/kernels/detail/arguments.hpp>

namespace safetile {
namespace detail::library {

template <class T, int Side = sizeof(T) <= 2 ? 128 : 64>
const Kernel transpose_kernel{"transpose", [](Mut<T, Side, Side> y, Ref<T, dyn, dyn> x) {
  y.store(transpose(load_tile<Side, Side>(x, {y.index(1), y.index(0)})));
}};

}  // namespace detail::library

namespace kernels {

/// y[i, j] = x[j, i].
template <class Y, class X>
Op<> transpose(Y&& y, const X& x) {
  using namespace detail::library;
  static_assert(rank_of<Y> == 2 && rank_of<X> == 2, "pass two matrices; for other ranks, map a permuted view");
  expect_shape("transpose", "y", y.shape(), {x.extent(1), x.extent(0)});
  return launch(transpose_kernel<ElementIn<X>>, partition(writable(y)), x).with({.warps = 16});
}

}  // namespace kernels
}  // namespace safetile
