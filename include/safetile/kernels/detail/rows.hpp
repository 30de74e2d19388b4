// What the kernels that work on whole rows share. A row that fits one tile is read once; a longer one is read in
// pieces.
#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace safetile::detail::library {

inline constexpr int widest_row_tile = 16384;
/// The piece of a longer row that one turn of a loop reads. Large blocks keep few rows in progress at once, so that a
/// row is still in the cache for its second pass.
inline constexpr int row_piece = 8192;
inline constexpr Options long_row_options{.warps = 32};

/// Short rows go several to a program, so that each has at least a warp's worth of work.
constexpr int rows_per_program(int width) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max((width < 256 ? 2048 : 4096) / width, 1))));
}

/// Tile widths double, with a step between from 512 on, so that at most a third of a long tile is padding.
constexpr int next_width(int width) {
  if (width < 512) return width < 128 ? 4 * width : 2 * width;
  return width % 3 == 0 ? width / 3 * 4 : width / 2 * 3;
}

/// Calls `whole.operator()<Rows, Width>()` for the narrowest tile that holds a row, or `in_pieces()` if none does.
template <int Width = 32, class Whole, class InPieces>
Op<> by_row_width(std::int64_t columns, const Whole& whole, const InPieces& in_pieces) {
  if (columns <= Width) return whole.template operator()<rows_per_program(Width), Width>();
  if constexpr (Width < widest_row_tile) {
    return by_row_width<next_width(Width)>(columns, whole, in_pieces);
  } else {
    return in_pieces();
  }
}

/// Whether a program for each row would leave most of a device idle, so that each piece needs one of its own.
template <class T>
bool has_few_long_rows(const View<T, 2>& x) {
  return x.extent(0) < 128 && x.extent(1) > widest_row_tile;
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

/// For each row, a number near its largest element, and the sum of e^(element - shift).
template <class C, int Rows>
struct ExpSum {
  Tile<C, Rows, 1> shift;
  Tile<C, Rows, 1> sum;
};

/// The first piece's maximum nearly always serves as the shift, and then one pass with no barrier in it is enough.
template <class T, class C = Computed<T>>
ExpSum<C, 1> exp_sum_in_pieces(const Ref<T, dyn, dyn>& x) {
  const Index pieces = ceil_div(x.extent(1), row_piece);
  const auto load = [&](const Index& piece) { return load_rows<1, row_piece>(x, piece, minus_infinity); };
  const auto sum_from = [&](int start, Tile<C, 1, row_piece> powers, const Tile<C, 1, 1>& shift) {
    for (const auto turn : range(pieces - start)) powers += exp_for<T>(load(turn + start) - shift);
    return ExpSum<C, 1>{shift, reduce_sum<1>(powers)};
  };
  const auto first = load(0);
  const auto guess = reduce_max<1>(first);
  ExpSum<C, 1> row = sum_from(1, exp_for<T>(first - guess), guess);
  if_(!(reshape<>(row.sum) < 1e8), [&] {
    Tile<C, 1, row_piece> largest = minus_infinity;
    for (const auto piece : range(pieces)) largest = max(largest, load(piece));
    row = sum_from(0, 0, reduce_max<1>(largest));
  });
  return row;
}

}  // namespace safetile::detail::library
