// What the matrix products share: batches, epilogues, and the second launch of a product that is split along K.
#pragma once

#include <safetile/kernels/detail/arguments.hpp>
#include <safetile/kernels/detail/product_rule.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace safetile::detail::library {

template <class T, int Rank>
using RefOfRank = std::tuple_element_t<Rank, std::tuple<Ref<T>, Ref<T, dyn>, Ref<T, dyn, dyn>, Ref<T, dyn, dyn, dyn>>>;

/// A tile of a matrix, or of one matrix of a batch.
template <class T, int Rank, int Rows, int Columns>
using MutOfRank = std::conditional_t<Rank == 2, Mut<T, Rows, Columns>, Mut<T, 1, Rows, Columns>>;

/// Throws ShapeError unless `wanted` is one of `tiles`, or all zeros.
inline void check_tile(std::string_view function, GemmTile wanted, std::span<const GemmTile> tiles) {
  if (wanted == GemmTile{} || std::ranges::count(tiles, wanted) > 0) return;
  const auto text = [](GemmTile tile) { return shape_text(std::array{tile.rows, tile.columns, tile.depth}); };
  std::string why = "the tile is " + text(wanted) + ", and for this type must be one of";
  for (const GemmTile tile : tiles) why += " " + text(tile);
  throw ShapeError("st::kernels::" + std::string(function) + ": " + why);
}

/// Calls `launch.operator()<Rows, Columns, Depth>()` for one tile of a list.
template <const auto& Tiles, std::size_t I = 0, class Launch>
Op<> with_tile(std::size_t position, const Launch& launch) {
  if constexpr (I + 1 < Tiles.size()) {
    if (position != I) return with_tile<Tiles, I + 1>(position, launch);
  }
  return launch.template operator()<Tiles[I].rows, Tiles[I].columns, Tiles[I].depth>();
}

/// The steps along K of part number `split`.
inline auto steps_of_split(const Index& steps, const Index& split, const Index& splits) {
  const Index each = ceil_div(steps, splits);
  return range(split * each, min((split + 1) * each, steps));
}

/// A batch of one matrix serves every position.
template <class T, int... E>
Ref<T, dyn, dyn> matrix_of(const Ref<T, E...>& x, const Index& batch) {
  if constexpr (sizeof...(E) == 2) {
    return x;
  } else {
    return x[min(batch, x.extent(0) - 1)];
  }
}

/// This program's tile of a x b, over some steps along K.
template <int Rows, int Columns, int Depth, class T, int... E, class Steps>
auto sum_of_products(const Ref<T, E...>& a, const Ref<T, E...>& b, const Index& batch, const Index& row,
                     const Index& column, const Steps& steps) {
  const auto left = matrix_of(a, batch);
  const auto right = matrix_of(b, batch);
  // Matrix instructions take many rows but few columns, so a tile of few rows is computed as its transpose.
  constexpr bool turns = Rows < 64 && !std::is_floating_point_v<T>;
  Tile<Accumulator<T>, turns ? Columns : Rows, turns ? Rows : Columns> sum = 0;
  for (const auto k : steps) {
    const auto of_a = load_tile<Rows, Depth>(left, {row, k});
    const auto of_b = load_tile<Depth, Columns>(right, {k, column});
    if constexpr (turns) {
      sum = mma(transpose(of_b), transpose(of_a), sum);
    } else {
      sum = mma(of_a, of_b, sum);
    }
  }
  if constexpr (turns) {
    return transpose(sum);
  } else {
    return sum;
  }
}

struct Unchanged {
  auto operator()(const auto& sum) const { return sum; }
};

/// Checks what an epilogue takes. A number, a single element and a row stay as small as they are; anything else takes
/// the result's shape.
template <class X, std::size_t Rank>
auto as_extra(std::string_view function, const X& x, const std::array<std::int64_t, Rank>& shape) {
  if constexpr (Element<X>) {
    return x;
  } else {
    static_assert(rank_of<X> <= Rank, "give the epilogue's tensors no more axes than the result has");
    const auto given = x.shape();
    const auto fits = [](std::int64_t extent, std::int64_t wanted) { return extent == wanted || extent == 1; };
    if (!std::equal(given.rbegin(), given.rend(), shape.rbegin(), fits)) {
      throw ShapeError("st::kernels::" + std::string(function) + ": a tensor for the epilogue has shape " +
                       shape_text(given) + ", and must broadcast to " + shape_text(shape));
    }
    if constexpr (rank_of<X> == 0) {
      return readable(x);
    } else if constexpr (rank_of<X> == 1) {
      return readable(x).broadcast_to({shape.back()});
    } else {
      return std::apply([&](auto... extents) { return readable(x).broadcast_to({extents...}); }, shape);
    }
  }
}

/// The kernel's parameter for a number or a view that an epilogue takes.
template <class X>
struct Extra {
  using Parameter = Scalar<X>;
};
template <class T, int Rank>
struct Extra<View<const T, Rank>> {
  using Parameter = RefOfRank<T, Rank>;
};

template <class X, class C, int... E>
auto read_extra(const X& x, const Mut<C, E...>& c) {
  constexpr int rank = sizeof...(E);
  constexpr int rows = extent_along<rank - 2, E...>;
  constexpr int columns = extent_along<rank - 1, E...>;
  if constexpr (AnyTile<X>) {
    return x;
  } else if constexpr (X::rank == 0) {
    return x.at();
  } else if constexpr (X::rank == 1) {
    return load_tile<columns>(x, {c.index(rank - 1)});
  } else {
    return reshape<rows, columns>(x.load_like(c));
  }
}

template <class Epilogue, class C, int... E, class Sum, class... X>
void store_result(const Mut<C, E...>& c, const Sum& sum, const X&... extras) {
  c.store(cast<C>(Epilogue{}(sum, read_extra(extras, c)...)));
}

/// Adds up partial sums in a fixed order. Those of batch b are the matrices from b * splits on.
template <class Epilogue, class C, int Rank, class Sum, class... X>
struct JoinSplits {
  // Several parts are read at once, since a small result has too few programs to hide the wait for each.
  static constexpr int parts = 8;
  static constexpr int rows = 4;
  static constexpr int columns = 128;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
  void operator()(MutOfRank<C, Rank, rows, columns> c, Ref<Sum, dyn, dyn, dyn> partials, Index splits,
                  X... extras) const {
    const Index first = Rank == 3 ? c.index(0) * splits : Index(0);
    const auto own = partials.slice(0, first, first + splits);
    Tile<Sum, parts, rows, columns> sums = 0;
    for (const auto turn : range(ceil_div(splits, parts))) {
      sums += load_tile<parts, rows, columns>(own, {turn, c.index(Rank - 2), c.index(Rank - 1)});
    }
    store_result<Epilogue>(c, reshape<rows, columns>(reduce_sum<0>(sums)), extras...);
  }
};

template <class Epilogue, class C, int Rank, class Sum, class... X>
const Kernel<JoinSplits<Epilogue, C, Rank, Sum, X...>> join_splits_kernel{"join_splits", {}};

template <class Epilogue = Unchanged, class C, int Rank, class Sum, class... X>
Op<> join_splits(const View<C, Rank>& c, const Tensor<Sum, 3>& partials, std::int64_t splits, const X&... extras) {
  return launch(join_splits_kernel<Epilogue, C, Rank, Sum, typename Extra<X>::Parameter...>, partition(c), partials,
                splits, extras...);
}

}  // namespace safetile::detail::library
