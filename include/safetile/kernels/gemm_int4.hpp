// Products with 4-bit weights. Each column's weights lie along K, in groups of 128 that share a scale and fill 16
// words.
//
// Weight 32u + 8p + 2q + h of a group, plus 8, is in word 4q + u, from bit 16h + 4p. A thread's share of a matrix
// instruction's operand has one q, so it reads 16 adjacent bytes, and one shift and mask give it a pair of neighbours.
#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace safetile {
namespace detail::library {

inline constexpr int int4_group = 128;
inline constexpr int int4_group_words = int4_group / 8;
// 128 columns make two warpgroups, so that one unpacks while the other multiplies.
inline constexpr auto int4_tiles = std::to_array<GemmTile>(
    {{256, 128, int4_group}, {128, 128, int4_group}, {64, 128, int4_group}, {16, 128, 2 * int4_group}});

// The shifts for p and for h, in tiles whose last axes are p, q and h.
inline auto shifts_of_pairs() { return reshape<4, 1, 1>(cast<std::uint32_t>(iota<4>() * 4)); }
inline auto shifts_of_halves() { return cast<std::uint32_t>(iota<2>() * 16); }

template <class Word, int Columns = 32>
const Kernel pack_int4_kernel{"pack_int4",
                              [](Mut<Word, Columns, int4_group_words> weights, Ref<std::int8_t, dyn, dyn> values) {
  const auto group = transpose(load_tile<int4_group, Columns>(values, {weights.index(1), weights.index(0)}));
  check(group >= -8 && group <= 7, "a 4-bit weight must be from -8 to 7");
  const auto bits = reshape<Columns, 4, 4, 4, 2>(cast<std::uint32_t>(group + 8))
                    << (shifts_of_pairs() + shifts_of_halves());
  const auto words = permute<0, 2, 1>(reshape<Columns, 4, 4>(reduce_or<2>(reduce_or<4>(bits))));
  weights.store(cast<Word>(reshape<Columns, int4_group_words>(words)));
}};

/// Four bits under the exponent at which T counts in ones are that power of two plus their value.
template <class T, int Columns, int Words, int Groups = Words / int4_group_words>
Tile<T, Columns, Groups, int4_group> unpack_int4(const Tile<std::uint32_t, Columns, Words>& packed) {
  constexpr std::uint32_t exponents = std::is_same_v<T, f16> ? 0x6400'6400 : 0x4300'4300;
  constexpr int power = std::is_same_v<T, f16> ? 1024 : 128;
  const auto words = reshape<Columns, 4 * Groups, 1, 4, 1>(permute<0, 1, 3, 2>(reshape<Columns, Groups, 4, 4>(packed)));
  const auto pairs = ((words >> shifts_of_pairs()) & 0x000F'000F) | exponents;
  return reshape<Columns, Groups, int4_group>(bitcast<T>(cast<std::uint16_t>(pairs >> shifts_of_halves())) -
                                              (power + 8));
}

// It computes the transpose, since only an mma's first operand can come from registers. The result has a matrix for
// each part of the sum.
template <class C, class T, class Word, int Rows, int Columns, int Depth>
const Kernel gemm_int4_kernel{"gemm_int4", [](Mut<C, 1, Rows, Columns> c, Ref<T, dyn, dyn> a,
                                              Ref<Word, dyn, dyn> weights, Ref<T, dyn, dyn> scales) {
  constexpr int groups = Depth / int4_group;
  Tile<float, Columns, Rows> sum = 0;
  for (const auto k : steps_of_split(ceil_div(a.extent(1), Depth), c.index(0), c.extent(0))) {
    const auto words = cast<std::uint32_t>(load_tile<Columns, Depth / 8>(weights, {c.index(2), k}));
    const auto scale = reshape<Columns, groups, 1>(transpose(load_tile<groups, Columns>(scales, {k, c.index(2)})));
    sum = mma(reshape<Columns, Depth>(unpack_int4<T>(words) * scale),
              transpose(load_tile<Rows, Depth>(a, {c.index(1), k})), sum);
  }
  c.store(cast<C>(transpose(sum)));
}};

template <class Weights>
void expect_packed(std::string_view function, const Weights& weights, std::int64_t depth, std::int64_t columns) {
  static_assert(rank_of<Weights> == 2 && std::is_integral_v<ElementIn<Weights>> && sizeof(ElementIn<Weights>) == 4,
                "keep packed weights in a matrix of 32-bit integers");
  expect_shape(function, "weights", weights.shape(), {columns, ceil_div(depth, int4_group) * int4_group_words});
}

}  // namespace detail::library

namespace kernels {

/// Packs int8 values [K, N] for gemm_int4, into 32-bit words [N, 16 ceil(K / 128)]. A value outside -8 to 7 raises
/// KernelError.
template <class Weights, class Values>
Op<> pack_int4(Weights&& weights, const Values& values) {
  using namespace detail::library;
  static_assert(rank_of<Values> == 2 && std::is_same_v<ElementIn<Values>, std::int8_t>,
                "pass a matrix of std::int8_t values");
  expect_packed("pack_int4", weights, values.extent(0), values.extent(1));
  return launch(pack_int4_kernel<ElementIn<Weights>>, partition(writable(weights)), values);
}

/// c = a x w, where w[k, n] is the packed value times scales[k / 128, n], rounded to the type of a.
template <class C, class A, class Weights, class Scales>
Op<> gemm_int4(C&& c, const A& a, const Weights& weights, const Scales& scales) {
  using namespace detail::library;
  using T = ElementIn<A>;
  static_assert(rank_of<C> == 2 && rank_of<A> == 2 && rank_of<Scales> == 2, "pass four matrices");
  static_assert(std::is_same_v<T, ElementIn<Scales>> && (std::is_same_v<T, f16> || std::is_same_v<T, bf16>),
                "give a and scales one type, f16 or bf16");
  const auto to = writable(c);
  const ProductSize size{1, to.extent(0), to.extent(1), a.extent(1), sizeof(T), 0.5, 32};
  expect_shape("gemm_int4", "a", a.shape(), {size.rows, size.depth});
  expect_packed("gemm_int4", weights, size.depth, size.columns);
  expect_shape("gemm_int4", "scales", scales.shape(), {ceil_div(size.depth, int4_group), size.columns});
  const ProductPlan plan = plan_product(rates_of(to.device(), detail::dtype_of<T>), size, int4_tiles);
  const auto multiply = [&]<class Result>(const View<Result, 3>& result) {
    return with_tile<int4_tiles>(plan.tile, [&]<int... Shape> {
      return launch(gemm_int4_kernel<Result, T, ElementIn<Weights>, Shape...>, partition(result), a, weights, scales);
    });
  };
  if (plan.splits == 1) return multiply(to.reshape({1, size.rows, size.columns}));
  auto partials = temporary<float>(to.device(), {plan.splits, size.rows, size.columns});
  return multiply(partials.view()).then(join_splits(to, partials, plan.splits));
}

}  // namespace kernels
}  // namespace safetile
