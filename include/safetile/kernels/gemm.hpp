#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

namespace safetile {
namespace detail::library {

template <class T, int Rank, int Rows, int Columns, int Depth>
struct Gemm {
  using Operand = RefOfRank<T, Rank>;

  template <class Epilogue, class C, class... X>
  struct Whole {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
    void operator()(MutOfRank<C, Rank, Rows, Columns> c, Operand a, Operand b, X... extras) const {
      const auto steps = range(ceil_div(a.extent(Rank - 1), Depth));
      const auto sum =
          sum_of_products<Rows, Columns, Depth>(a, b, c.index(0), c.index(Rank - 2), c.index(Rank - 1), steps);
      store_result<Epilogue>(c, sum, extras...);
    }
  };

  struct Part {
    // NOLINTNEXTLINE(performance-unnecessary-value-param)
    void operator()(Mut<Accumulator<T>, 1, Rows, Columns> partials, Operand a, Operand b, Index splits) const {
      const Index part = partials.index(0);
      const auto steps = steps_of_split(ceil_div(a.extent(Rank - 1), Depth), part % splits, splits);
      partials.store(
          sum_of_products<Rows, Columns, Depth>(a, b, part / splits, partials.index(1), partials.index(2), steps));
    }
  };

  template <class... Arguments>
  static inline const Kernel<Whole<Arguments...>> whole{"gemm", {}};
  static inline const Kernel<Part> part{"gemm_part", {}};
};

/// Checks an operand's shape, and gives it the result's rank. A repeated matrix becomes a batch of one, since a copy
/// engine takes no stride of 0.
template <int Rank, class T, int Given>
View<const T, Rank> as_operand(std::string_view name, const View<const T, Given>& x, std::int64_t batches,
                               std::int64_t rows, std::int64_t columns) {
  if constexpr (Given == 3) {
    expect_shape("gemm", name, x.shape(), {x.extent(0) == 1 ? 1 : batches, rows, columns});
    return x.extent(0) > 1 && x.stride(0) == 0 ? x.slice(0, 0, 1) : x;
  } else {
    expect_shape("gemm", name, x.shape(), {rows, columns});
    if constexpr (Rank == 3) {
      return x.broadcast_to({1, rows, columns});
    } else {
      return x;
    }
  }
}

inline ProductPlan plan_gemm(const Rates& machine, const ProductSize& size, std::span<const GemmTile> tiles,
                             const kernels::GemmOptions& choice) {
  if (choice.split_k < 0) {
    throw Error("st::kernels::gemm: split_k is " + std::to_string(choice.split_k) + ", and must be 0 or more");
  }
  if (choice.tile == GemmTile{}) return plan_product(machine, size, tiles, choice.split_k);
  check_tile("gemm", choice.tile, tiles);
  const auto position = static_cast<std::size_t>(std::ranges::find(tiles, choice.tile) - tiles.begin());
  return {position, plan_product(machine, size, tiles.subspan(position, 1), choice.split_k).splits};
}

template <class Epilogue, class C, class T, int Rank, class... X>
Op<> launch_gemm(const View<C, Rank>& c, const View<const T, Rank>& a, const View<const T, Rank>& b,
                 const kernels::GemmOptions& choice, const X&... extras) {
  const ProductSize size{Rank == 3 ? c.extent(0) : 1, c.extent(Rank - 2), c.extent(Rank - 1),
                         a.extent(Rank - 1),          sizeof(T),          sizeof(T)};
  const ProductPlan plan = plan_gemm(rates_of(c.device(), dtype_of<T>), size, kernels::gemm_tiles<T>, choice);
  if (plan.splits == 1) {
    return with_tile<kernels::gemm_tiles<T>>(plan.tile, [&]<int... Shape> {
      return launch(Gemm<T, Rank, Shape...>::template whole<Epilogue, C, typename Extra<X>::Parameter...>, partition(c),
                    a, b, extras...);
    }).with(choice.options);
  }
  auto partials = temporary<Accumulator<T>>(c.device(), {size.batches * plan.splits, size.rows, size.columns});
  Op<> parts = with_tile<kernels::gemm_tiles<T>>(plan.tile, [&]<int... Shape> {
    return launch(Gemm<T, Rank, Shape...>::part, partition(partials), a, b, plan.splits);
  });
  return std::move(parts).with(choice.options).then(join_splits<Epilogue>(c, partials, plan.splits, extras...));
}

}  // namespace detail::library

namespace kernels {

/// c = epilogue(a x b, extras...), for matrices or batches of them at any strides. The epilogue is a captureless
/// lambda. It gets a tile of sums, a tile for each tensor, which broadcasts to c, and a scalar for each number.
template <class C, class A, class B, class Epilogue = detail::library::Unchanged, class... X>
Op<> gemm(C&& c, const A& a, const B& b, const GemmOptions& options = {}, Epilogue /*epilogue*/ = {},
          const X&... extras) {
  using namespace detail::library;
  constexpr int rank = rank_of<C>;
  static_assert(
      (rank == 2 || rank == 3) && std::min(rank_of<A>, rank_of<B>) >= 2 && std::max(rank_of<A>, rank_of<B>) <= rank,
      "pass matrices, or batches of them with three axes; c needs a batch axis if a or b has one");
  static_assert(std::is_same_v<ElementIn<A>, ElementIn<B>>, "give a and b one element type");
  static_assert(std::is_empty_v<Epilogue> && std::is_default_constructible_v<Epilogue>,
                "give gemm a lambda that does not capture: pass numbers as further inputs");
  const auto to = writable(c);
  const std::int64_t batches = rank == 3 ? to.extent(0) : 1;
  const std::int64_t depth = a.extent(rank_of<A> - 1);
  const auto left = as_operand<rank>("a", readable(a), batches, to.extent(rank - 2), depth);
  const auto right = as_operand<rank>("b", readable(b), batches, depth, to.extent(rank - 1));
  return launch_gemm<Epilogue>(to, left, right, options, as_extra("gemm", extras, to.shape())...);
}

template <class C, class A, class B, class Epilogue, class... X>
  requires(!std::is_same_v<Epilogue, GemmOptions>)
Op<> gemm(C&& c, const A& a, const B& b, Epilogue epilogue, const X&... extras) {
  return kernels::gemm(c, a, b, GemmOptions{}, epilogue, extras...);
}

}  // namespace kernels
}  // namespace safetile
