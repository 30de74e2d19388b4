#include <fmt/core.h>
#include <safetile/detail/layout.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <numeric>

#include "partition/describe.hpp"

namespace safetile::detail {
namespace {

void check_axis(const Layout& layout, int axis) {
  if (axis >= 0 && axis < layout.rank) return;
  throw ShapeError(fmt::format("a tensor of shape {} has no axis {}", describe(layout.shape()), axis));
}

}  // namespace

Layout Layout::row_major(Integers shape) {
  if (shape.size() > max_rank) throw ShapeError(fmt::format("shape {} has more than 6 axes", describe(shape)));
  Layout layout{.rank = static_cast<int>(shape.size())};
  std::int64_t stride = 1;
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    if (shape[axis] < 0) throw ShapeError(fmt::format("shape {} has a negative extent", describe(shape)));
    if (shape[axis] > max_extent / stride) {
      throw ShapeError(fmt::format("shape {} is too large: its extents multiply to more than 2^62", describe(shape)));
    }
    layout.extents[axis] = shape[axis];
    layout.strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return layout;
}

std::int64_t Layout::extent(int axis) const {
  check_axis(*this, axis);
  return extents[axis];
}

std::int64_t Layout::stride(int axis) const {
  check_axis(*this, axis);
  return strides[axis];
}

std::int64_t Layout::size() const {
  return std::accumulate(extents.begin(), extents.begin() + rank, std::int64_t{1}, std::multiplies{});
}

bool Layout::is_row_major() const {
  std::int64_t expected = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (extents[axis] != 1 && strides[axis] != expected) return size() == 0;
    expected *= extents[axis];
  }
  return true;
}

Layout Layout::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
  if (begin < 0 || begin > end || end > extent(axis) || step < 1) {
    throw ShapeError(fmt::format("slice({}, {}, {}, {}) of shape {} needs 0 <= begin <= end <= {} and step >= 1", axis,
                                 begin, end, step, describe(shape()), extent(axis)));
  }
  Layout part = *this;
  part.extents[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
  if (part.extents[axis] > 1) part.strides[axis] *= step;
  if (part.size() > 0) part.offset += begin * strides[axis];
  return part;
}

Layout Layout::permute(Integers axes) const {
  constexpr std::array<std::int64_t, max_rank> identity{0, 1, 2, 3, 4, 5};
  if (!std::is_permutation(axes.begin(), axes.end(), identity.begin(), identity.begin() + rank)) {
    throw ShapeError(
        fmt::format("permute({}) of shape {} must name each axis once", describe(axes), describe(shape())));
  }
  Layout permuted = *this;
  for (int axis = 0; axis < rank; ++axis) {
    permuted.extents[axis] = extents[axes[axis]];
    permuted.strides[axis] = strides[axes[axis]];
  }
  return permuted;
}

Layout Layout::transpose() const {
  check_axis(*this, 1);
  Layout swapped = *this;
  std::swap(swapped.extents[rank - 2], swapped.extents[rank - 1]);
  std::swap(swapped.strides[rank - 2], swapped.strides[rank - 1]);
  return swapped;
}

Layout Layout::reshape(Integers target) const {
  const auto refusal = [&](const char* why) {
    return ShapeError(fmt::format("cannot reshape {} to {}: {}", describe(shape()), describe(target), why));
  };
  Layout reshaped = row_major(target);
  reshaped.offset = offset;
  if (reshaped.size() != size()) throw refusal("the number of elements must stay the same");
  if (is_row_major()) return reshaped;

  // From the inside out, each new axis takes a factor of a run: `run` elements that lie `step` apart.
  int source = rank - 1;
  std::int64_t run = 1;
  std::int64_t step = 1;
  for (int axis = reshaped.rank - 1; axis >= 0; --axis) {
    for (; run % target[axis] != 0; --source) {
      if (extents[source] == 1) continue;
      if (run == 1) step = strides[source];
      if (strides[source] != step * run) throw refusal("its strides would need a copy; reshape its clone()");
      run *= extents[source];
    }
    reshaped.strides[axis] = step;
    run /= target[axis];
    step *= target[axis];
  }
  return reshaped;
}

Layout Layout::broadcast_to(Integers target) const {
  Layout wide = row_major(target);
  wide.offset = offset;
  wide.strides = {};
  const int added = wide.rank - rank;
  for (int axis = 0; axis < rank; ++axis) {
    if (added < 0 || (extents[axis] != 1 && extents[axis] != target[added + axis])) {
      throw ShapeError(fmt::format("cannot broadcast {} to {}: counted from the last, each axis must match or be 1",
                                   describe(shape()), describe(target)));
    }
    if (extents[axis] == target[added + axis]) wide.strides[added + axis] = strides[axis];
  }
  return wide;
}

}  // namespace safetile::detail
