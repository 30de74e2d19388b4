// What the kernels that work on whole rows share. A row that fits one tile is read once; a longer one is read in
// pieces.
#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace safetile::detail::library {

inline constexpr int widest_row_tile = 16384;
/// The piece of a longer row that one turn of a loop reads, and the warps for it.
inline constexpr int row_piece = 8192;
inline constexpr Options long_row_options{.warps = 16};

/// Short rows go several to a program, so that each has at least a warp's worth of work.
constexpr int rows_per_program(int width) { return width < 4096 ? (width < 256 ? 2048 : 4096) / width : 1; }

/// Whether a program for each row would leave most of a device idle, so that each piece needs one of its own.
template <class T>
bool has_few_long_rows(const View<T, 2>& x) {
  return x.extent(0) < 128 && x.extent(1) > widest_row_tile;
}

/// Calls `whole.operator()<Rows, Width>()` for the narrowest tile that holds a row, or `in_pieces()` if none does.
template <int Width = 32, class Whole, class InPieces>
Op<> by_row_width(std::int64_t columns, const Whole& whole, const InPieces& in_pieces) {
  if (columns <= Width) return whole.template operator()<rows_per_program(Width), Width>();
  if constexpr (Width < widest_row_tile) {
    return by_row_width<(Width < 128 ? 4 : 2) * Width>(columns, whole, in_pieces);
  } else {
    return in_pieces().with(long_row_options);
  }
}

/// The tile of `x` in this program's rows, in the type that it computes in.
template <int Rows, int Width, class T>
Tile<Computed<T>, Rows, Width> load_rows(const Ref<T, dyn, dyn>& x, const Index& piece = 0, double padding = 0) {
  return cast<Computed<T>>(load_tile<Rows, Width>(x, {program_id(0), piece}, pad(padding)));
}

/// Turns from the last piece to the first: a second pass then starts with what is still in the cache.
inline auto pieces_backward(const Index& columns) { return range(ceil_div(columns, row_piece) - 1, -1, -1); }

inline constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

/// e^x, as exactly as a result of type T can show.
template <class T, class X>
X exp_for(const X& x) {
  if constexpr (sizeof(T) < sizeof(float)) {
    return fast::exp(x);
  } else {
    return exp(x);
  }
}

/// For each row, its largest element and the sum of e^(element - largest).
template <class C, int Rows>
struct ExpSum {
  Tile<C, Rows, 1> largest = minus_infinity;
  Tile<C, Rows, 1> sum = 0;
};

template <class T>
ExpSum<Computed<T>, 1> exp_sum_in_pieces(const Ref<T, dyn, dyn>& x) {
  ExpSum<Computed<T>, 1> row;
  for (const auto piece : range(ceil_div(x.extent(1), row_piece))) {
    const auto values = load_rows<1, row_piece>(x, piece, minus_infinity);
    const auto largest = max(row.largest, reduce_max<1>(values));
    // A row may start with nothing but minus infinity.
    const auto shift = where(largest == minus_infinity, 0, largest);
    row.sum = row.sum * exp_for<T>(row.largest - shift) + reduce_sum<1>(exp_for<T>(values - shift));
    row.largest = largest;
  }
  return row;
}

}  // namespace safetile::detail::library
