#include "backends/gpu/layout/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace safetile::detail::gpu {
namespace {

// Squeezes the bits under `mask` out of `value`.
int remove_bits(int value, int mask) {
  int packed = 0;
  for (int from = 1, to = 1; from <= value; from *= 2) {
    if ((mask & from) != 0) continue;
    if ((value & from) != 0) packed |= to;
    to *= 2;
  }
  return packed;
}

// Row-major strides at which a coordinate carries into the next by something other than a shift, and the size.
std::vector<std::int64_t> odd_boundaries(const Shape& shape) {
  std::vector<std::int64_t> boundaries;
  std::int64_t stride = 1;
  for (const int extent : Shape(shape.rbegin(), shape.rend())) {
    stride *= extent;
    if (!std::has_single_bit(static_cast<unsigned>(extent))) boundaries.push_back(stride);
  }
  if (boundaries.empty() || boundaries.back() != stride) boundaries.push_back(stride);
  return boundaries;
}

}  // namespace

Point operator+(Point a, const Point& b) {
  for (int axis = 0; axis < max_rank; ++axis) a[axis] += b[axis];
  return a;
}

Point Basis::point() const {
  Point point{};
  if (!is_copy()) point[axis] = step;
  return point;
}

Point select_bases(const Bases& bases, int index) {
  Point point{};
  for (std::size_t bit = 0; bit < bases.size(); ++bit) {
    if ((index >> bit & 1) != 0) point = point + bases[bit].point();
  }
  return point;
}

Bases nearest_first(const Bases& bases, int axis, int distance) {
  Bases near;
  Bases rest;
  for (const Basis& basis : bases) (basis.axis == axis && basis.step < distance ? near : rest).push_back(basis);
  near.insert(near.end(), rest.begin(), rest.end());
  return near;
}

int log2_of(int power_of_two) { return std::countr_zero(static_cast<unsigned>(power_of_two)); }

Layout::Layout(Shape shape, Bases threads) : shape_(std::move(shape)), threads_(std::move(threads)) {
  for (Basis& basis : threads_) {
    if (basis.is_copy() || basis.axis >= std::ssize(shape_) || basis.step >= shape_[basis.axis]) basis = {};
  }
}

Layout Layout::blocked(const Shape& shape, int fast_axis, int run, BlockShape block) {
  if (shape.empty()) return {shape, Bases(block.bits())};
  Bases bases;
  std::vector<int> next_step(shape.size(), 1);
  next_step[fast_axis] = run;
  const auto take = [&](int axis, int up_to_bit, bool evenly) {
    int& step = next_step[axis];
    for (; std::ssize(bases) < up_to_bit && step < shape[axis] && (!evenly || shape[axis] % (2 * step) == 0);
         step *= 2) {
      bases.push_back({axis, step});
    }
  };
  std::vector<int> others;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    if (axis != fast_axis) others.push_back(axis);
  }
  // Enough lanes go along the fast axis to fill memory sectors, even if some then idle.
  take(fast_axis, std::max(block.lane_bits - log2_of(run), 1), false);
  take(fast_axis, block.lane_bits, true);
  // Warps take other rows before they share one, so that a row's reduction stays in its warp.
  for (const bool evenly : {true, false}) {
    for (const int axis : others) take(axis, block.bits(), evenly);
    take(fast_axis, block.bits(), evenly);
  }
  bases.resize(block.bits());
  // Padding may have come last; lanes still need the nearest neighbours.
  return {shape, nearest_first(bases, fast_axis, run << block.lane_bits)};
}

int Layout::thread_mask(int axis) const {
  int mask = 0;
  for (const Basis& basis : threads_) mask |= basis.axis == axis ? basis.step : 0;
  return mask;
}

int Layout::count_along(int axis) const {
  const int mask = thread_mask(axis);
  int last = shape_[axis] - 1;
  // The largest coordinate with no thread bit: clear the highest such bit, and set every register bit below it.
  if (const int highest = static_cast<int>(std::bit_floor(static_cast<unsigned>(last & mask))); highest != 0) {
    last = (last | (highest - 1)) & ~mask;
  }
  return remove_bits(last, mask) + 1;
}

int Layout::register_count() const {
  int count = 1;
  for (int axis = 0; axis < std::ssize(shape_); ++axis) count *= count_along(axis);
  return count;
}

std::vector<Point> Layout::registers() const {
  std::vector<Point> points{Point{}};
  for (int axis = 0; axis < std::ssize(shape_); ++axis) {
    const int mask = thread_mask(axis);
    std::vector<Point> longer;
    for (Point point : points) {
      for (point[axis] = 0; point[axis] < shape_[axis]; point[axis] = ((point[axis] | mask) + 1) & ~mask) {
        longer.push_back(point);
      }
    }
    points = std::move(longer);
  }
  return points;
}

int Layout::find_register(const Point& point) const {
  int index = 0;
  for (int axis = 0; axis < std::ssize(shape_); ++axis) {
    if (point[axis] >= shape_[axis]) return -1;
    index = index * count_along(axis) + remove_bits(point[axis], thread_mask(axis));
  }
  return index;
}

int Layout::find_thread_bit(Basis basis) const {
  const auto found = std::ranges::find(threads_, basis);
  return found == threads_.end() ? -1 : static_cast<int>(found - threads_.begin());
}

bool Layout::is_register_bit(Basis basis) const {
  return !basis.is_copy() && find_thread_bit(basis) < 0 && shape_[basis.axis] % (2 * basis.step) == 0;
}

int Layout::run(int axis) const { return power_of_two_factor(thread_mask(axis) | shape_[axis]); }

int Layout::copy_mask() const {
  int mask = 0;
  for (std::size_t bit = 0; bit < threads_.size(); ++bit) mask |= threads_[bit].is_copy() ? 1 << bit : 0;
  return mask;
}

bool Layout::has_padding() const {
  return std::ranges::any_of(
      threads_, [&](const Basis& basis) { return !basis.is_copy() && shape_[basis.axis] % (2 * basis.step) != 0; });
}

Layout Layout::permuted(const std::vector<int>& axes) const {
  const std::vector<int> destination = inverse_permutation(axes);
  Layout result = *this;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) result.shape_[axis] = shape_[axes[axis]];
  for (Basis& basis : result.threads_) {
    if (!basis.is_copy()) basis.axis = destination[basis.axis];
  }
  return result;
}

Layout Layout::reshaped(const Shape& shape) const {
  Bases threads;
  for (const Basis& basis : threads_) threads.push_back(reshape_basis(basis, shape_, shape));
  return {shape, threads};
}

std::string Layout::to_string(BlockShape block) const {
  std::string text = "lanes";
  for (int bit = 0; bit < std::ssize(threads_); ++bit) {
    if (bit == block.lane_bits) text += " warps";
    text += threads_[bit].is_copy() ? " -" : fmt::format(" {}{}", "ijklmn"[threads_[bit].axis], threads_[bit].step);
  }
  return text;
}

bool reshapes_in_place(const Shape& from, const Shape& to) { return odd_boundaries(from) == odd_boundaries(to); }

Basis reshape_basis(Basis basis, const Shape& from, const Shape& to) {
  if (basis.is_copy()) return basis;
  int distance = basis.step * ir::row_major_strides(from)[basis.axis];
  int axis = static_cast<int>(to.size()) - 1;
  for (; distance >= to[axis]; --axis) distance /= to[axis];
  return {axis, distance};
}

std::vector<int> inverse_permutation(const std::vector<int>& axes) {
  std::vector<int> inverse(axes.size());
  for (int axis = 0; axis < std::ssize(axes); ++axis) inverse[axes[axis]] = axis;
  return inverse;
}

}  // namespace safetile::detail::gpu
