// Two-dimensional stencils. Each neighbour is one shifted load, and the caches serve the overlap.
#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <type_traits>

namespace safetile {
namespace detail::library {

inline constexpr int stencil_rows = 16;
inline constexpr int stencil_columns = 128;

/// `at(down, right)` is the tile of the elements that lie so far from this program's.
template <class C, class T>
struct Neighbours {
  Tile<C, stencil_rows, stencil_columns> operator()(const Index& down, const Index& right) const {
    const Index row = program_id(0) * stencil_rows + down;
    const Index column = program_id(1) * stencil_columns + right;
    return cast<C>(load_at<stencil_rows, stencil_columns>(x, {row, column}, pad(outside)));
  }

  Ref<T, dyn, dyn> x;
  Scalar<T> outside;
};

template <class Y, class T, class Rule>
const Kernel stencil_kernel{"stencil",
                            [](Mut<Y, stencil_rows, stencil_columns> y, Ref<T, dyn, dyn> x, Scalar<T> outside) {
  y.store(cast<Y>(Rule{}(Neighbours<Computed<Y>, T>{x, outside})));
}};

template <class Y, class T, class W>
const Kernel weighted_stencil_kernel{"stencil", [](Mut<Y, stencil_rows, stencil_columns> y, Ref<T, dyn, dyn> x,
                                                   Ref<W, dyn, dyn> weights, Scalar<T> outside) {
  using C = Computed<Y>;
  const Neighbours<C, T> at{x, outside};
  Tile<C, stencil_rows, stencil_columns> sum = 0;
  for (const auto row : range(weights.extent(0))) {
    for (const auto column : range(weights.extent(1))) {
      sum += cast<C>(weights.at(row, column)) * at(row - weights.extent(0) / 2, column - weights.extent(1) / 2);
    }
  }
  y.store(cast<Y>(sum));
}};

}  // namespace detail::library

namespace kernels {

/// Computes each element of the matrix y from its neighbours in x, in y's type, or in float if that is narrower.
/// `rule` is a matrix of weights, centred on its element (rows / 2, columns / 2), or a captureless lambda as in
/// `[](auto at) { return at(0, 1) - at(0, -1); }`. Beyond the edges of x lies `outside`.
template <class Y, class X, class Rule>
Op<> stencil(Y&& y, const X& x, const Rule& rule, detail::library::ElementIn<X> outside = 0) {
  using namespace detail::library;
  using T = ElementIn<X>;
  static_assert(rank_of<Y> == 2 && rank_of<X> == 2, "pass two matrices");
  expect_shape("stencil", "y", y.shape(), x.shape());
  if constexpr (requires { rule.shape(); }) {
    static_assert(rank_of<Rule> == 2, "pass the weights as a matrix");
    return launch(weighted_stencil_kernel<ElementIn<Y>, T, ElementIn<Rule>>, partition(writable(y)), x, rule, outside);
  } else {
    static_assert(std::is_empty_v<Rule> && std::is_default_constructible_v<Rule>,
                  "pass a lambda that captures nothing, or a tensor of weights");
    return launch(stencil_kernel<ElementIn<Y>, T, Rule>, partition(writable(y)), x, outside);
  }
}

}  // namespace kernels
}  // namespace safetile
