#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail::library {

inline constexpr int scale_block = 128;
inline constexpr auto block_scaled_tiles =
    std::to_array<GemmTile>({{128, 256, scale_block}, {128, 128, scale_block}, {64, 64, scale_block}});

template <class C, class T, int Rows, int Columns>
const Kernel gemm_block_scaled_kernel{"gemm_block_scaled",
                                      [](Mut<C, Rows, Columns> c, Ref<T, dyn, dyn> a, Ref<float, dyn, dyn> a_scales,
                                         Ref<T, dyn, dyn> b, Ref<float, dyn, dyn> b_scales) {
  constexpr int blocks = ceil_div(Columns, scale_block);
  const Index row = c.index(0);
  const Index column = c.index(1);
  Tile<float, Rows, Columns> sum = 0;
  for (const auto k : range(ceil_div(a.extent(1), scale_block))) {
    const auto a_scale = load_tile<Rows, 1>(a_scales, {row, k});
    const auto b_scale = reshape<1, Columns>(broadcast<blocks, Columns / blocks>(
        transpose(load_at<1, blocks>(b_scales, {k, column * Columns / scale_block}))));
    const auto step =
        mma(load_tile<Rows, scale_block>(a, {row, k}), load_tile<scale_block, Columns>(b, {k, column}), 0);
    sum += step * (a_scale * b_scale);
  }
  c.store(cast<C>(sum));
}};

}  // namespace detail::library

namespace kernels {

/// c = a x b for fp8 operands, with a float scale for each 1 x 128 block of a and each 128 x 128 block of b.
template <class C, class A, class AScales, class B, class BScales>
Op<> gemm_block_scaled(C&& c, const A& a, const AScales& a_scales, const B& b, const BScales& b_scales) {
  using namespace detail::library;
  using T = ElementIn<A>;
  static_assert(rank_of<C> == 2 && rank_of<A> == 2 && rank_of<AScales> == 2 && rank_of<B> == 2 && rank_of<BScales> == 2,
                "pass five matrices");
  static_assert(std::is_same_v<T, ElementIn<B>> && (std::is_same_v<T, f8e4m3> || std::is_same_v<T, f8e5m2>),
                "give a and b one fp8 type");
  const auto to = writable(c);
  const ProductSize size{1, a.extent(0), b.extent(1), a.extent(1), 1, 1};
  const std::int64_t blocks = ceil_div(size.depth, scale_block);
  expect_shape("gemm_block_scaled", "b", b.shape(), {size.depth, size.columns});
  expect_shape("gemm_block_scaled", "c", to.shape(), {size.rows, size.columns});
  expect_shape("gemm_block_scaled", "a_scales", a_scales.shape(), {size.rows, blocks});
  expect_shape("gemm_block_scaled", "b_scales", b_scales.shape(), {blocks, ceil_div(size.columns, scale_block)});
  const ProductPlan plan = plan_product(rates_of(to.device(), detail::dtype_of<T>), size, block_scaled_tiles, 1);
  return with_tile<block_scaled_tiles>(plan.tile, [&]<int Rows, int Columns, int Depth> {
    return launch(gemm_block_scaled_kernel<ElementIn<C>, T, Rows, Columns>, partition(to), a, a_scales, b, b_scales);
  });
}

}  // namespace kernels
}  // namespace safetile
