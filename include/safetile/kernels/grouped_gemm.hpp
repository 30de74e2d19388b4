#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail::library {

template <class C, class T, int Rows, int Columns, int Depth>
const Kernel grouped_gemm_kernel{"grouped_gemm",
                                 [](Mut<C, Rows, Columns> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn, dyn> b) {
  const auto tokens = a.slice(0, c.segment_begin(), c.segment_end());
  const auto steps = range(ceil_div(a.extent(1), Depth));
  c.store(cast<C>(sum_of_products<Rows, Columns, Depth>(tokens, b[c.segment()], 0, c.index(0), c.index(1), steps)));
}};

}  // namespace detail::library

namespace kernels {

/// For each expert e, rows [offsets[e], offsets[e + 1]) of c are those of a times b[e]; other rows keep their values.
/// Offsets that descend or leave c write nothing, and raise KernelError.
template <class C, class A, class B, class Offsets>
Op<> grouped_gemm(C&& c, const A& a, const B& b, const Offsets& offsets) {
  using namespace detail::library;
  using T = ElementIn<A>;
  static_assert(rank_of<C> == 2 && rank_of<A> == 2 && rank_of<B> == 3,
                "pass c as [tokens, N], a as [tokens, K] and b as [experts, K, N]");
  static_assert(std::is_same_v<T, ElementIn<B>>, "give a and b one element type");
  const auto to = writable(c);
  const std::int64_t tokens = a.extent(0);
  const std::int64_t experts = b.extent(0);
  expect_shape("grouped_gemm", "b", b.shape(), {experts, a.extent(1), b.extent(2)});
  expect_shape("grouped_gemm", "c", to.shape(), {tokens, b.extent(2)});
  expect_shape("grouped_gemm", "offsets", offsets.shape(), {experts + 1});
  // The host does not know the offsets, and plans for an even share.
  const std::int64_t busy = std::max<std::int64_t>(std::min(experts, tokens), 1);
  const ProductSize size{busy, ceil_div(tokens, busy), b.extent(2), a.extent(1), sizeof(T), sizeof(T)};
  const ProductPlan plan = plan_product(rates_of(to.device(), detail::dtype_of<T>), size, gemm_tiles<T>, 1);
  return with_tile<gemm_tiles<T>>(plan.tile, [&]<int... Shape> {
    return launch(grouped_gemm_kernel<ElementIn<C>, T, Shape...>, partition(to).segments(0, offsets), a, b);
  });
}

}  // namespace kernels
}  // namespace safetile
