// How a tile is spread over the threads of a block.
//
// A layout is a bit matrix with at most one bit in each column: each bit of the thread's number sets one bit of one
// coordinate, or none. The coordinate bits that no thread bit sets count registers. Registers that start beyond the
// tile are left out, so an extent of 96 or 192 takes three repeats and wastes nothing.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace safetile::detail::gpu {

using ir::Shape;

/// Coordinates in a tile.
using Point = std::array<int, max_rank>;
Point operator+(Point a, const Point& b);

/// One bit of one coordinate; with no axis, threads that differ in this bit hold copies.
struct Basis {
  int axis = -1;
  int step = 0;

  bool is_copy() const { return axis < 0; }
  Point point() const;
  friend auto operator<=>(const Basis&, const Basis&) = default;
};

using Bases = std::vector<Basis>;

/// The sum of the bases that the bits of `index` select.
Point select_bases(const Bases& bases, int index);
/// Moves the steps along `axis` that are shorter than `distance` to the front, where lanes take them.
Bases nearest_first(const Bases& bases, int axis, int distance);
int log2_of(int power_of_two);
/// The largest power of two that divides a positive number.
constexpr int power_of_two_factor(int number) { return number & -number; }
constexpr int round_up(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }

/// The bits of a thread's number: lanes first, then warps.
struct BlockShape {
  int lane_bits = 5;
  int warp_bits = 0;

  int bits() const { return lane_bits + warp_bits; }
  int lanes() const { return 1 << lane_bits; }
  int warps() const { return 1 << warp_bits; }
  int threads() const { return 1 << bits(); }
};

class Layout {
 public:
  Layout() = default;
  /// A basis that steps beyond the tile becomes a copy.
  Layout(Shape shape, Bases threads);

  /// Consecutive lanes hold consecutive runs of `run` elements along `fast_axis`.
  static Layout blocked(const Shape& shape, int fast_axis, int run, BlockShape block);

  const Shape& shape() const { return shape_; }
  const Bases& threads() const { return threads_; }

  /// Where each register of thread 0 lies, in row-major order. Another thread adds its own bases.
  std::vector<Point> registers() const;
  int register_count() const;
  /// The index of the register at `point`, or -1 if it is beyond the tile.
  int find_register(const Point& point) const;

  /// The coordinate bits along `axis` that threads set.
  int thread_mask(int axis) const;
  /// The bit of the thread's number that sets `basis`, or -1.
  int find_thread_bit(Basis basis) const;
  /// Whether `basis` pairs up all the registers of a thread.
  bool is_register_bit(Basis basis) const;
  /// How many aligned neighbours along `axis` lie together in one thread.
  int run(int axis) const;
  /// The bits of the thread's number that only make copies.
  int copy_mask() const;
  /// Whether some threads have registers that lie beyond the tile.
  bool has_padding() const;

  /// The same threads over another shape of this rank, such as the source of a broadcast or the result of a reduction.
  Layout with_shape(Shape shape) const { return {std::move(shape), threads_}; }
  Layout permuted(const std::vector<int>& axes) const;
  /// For shapes that pass reshapes_in_place. Registers keep their order.
  Layout reshaped(const Shape& shape) const;

  std::string to_string(BlockShape block) const;
  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  int count_along(int axis) const;

  Shape shape_;
  Bases threads_;
};

/// Whether each coordinate bit of one shape is a coordinate bit of the other, so that a reshape moves no data.
bool reshapes_in_place(const Shape& from, const Shape& to);
/// The coordinate bit of `to` that is `basis` of `from`.
Basis reshape_basis(Basis basis, const Shape& from, const Shape& to);
std::vector<int> inverse_permutation(const std::vector<int>& axes);

}  // namespace safetile::detail::gpu
