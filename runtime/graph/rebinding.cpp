#include "runtime/graph/rebinding.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include "partition/describe.hpp"
#include "runtime/storage.hpp"

namespace safetile::detail {
namespace {

using Position = std::array<std::int64_t, max_rank>;

/// The steps along each axis that make up a distance in elements, if any do.
std::optional<Position> position_at(const Layout& layout, std::int64_t distance) {
  std::vector<int> axes(layout.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](int axis) { return layout.strides[axis]; });
  Position position{};
  for (const int axis : axes) {
    if (layout.extents[axis] == 1 || layout.strides[axis] == 0) continue;
    position[axis] = distance / layout.strides[axis];
    distance %= layout.strides[axis];
    if (position[axis] < 0 || position[axis] >= layout.extents[axis]) return std::nullopt;
  }
  return distance == 0 ? std::optional(position) : std::nullopt;
}

std::int64_t distance_to(const Layout& layout, const Position& position) {
  return std::inner_product(position.begin(), position.end(), layout.strides.begin(), std::int64_t{0});
}

}  // namespace

Rebinding::Rebinding(TensorData old, TensorData replacement)
    : old_(std::move(old)), replacement_(std::move(replacement)) {
  const Device from = device_of(old_);
  const Device to = device_of(replacement_);
  if (from != to) {
    throw DeviceError(fmt::format("rebind: the old tensor is on {}, but the new one is on {}; copy it with .to(device)",
                                  from.name(), to.name()));
  }
  if (old_.layout.extents != replacement_.layout.extents) {
    throw ShapeError(
        fmt::format("rebind: the old tensor has shape {} and the new one {}; for another shape, capture again",
                    describe(old_.layout.shape()), describe(replacement_.layout.shape())));
  }
}

bool Rebinding::affects(const TensorData& view) const {
  return view.storage && view.storage == old_.storage && footprint_of(view).overlaps(footprint_of(old_));
}

TensorData Rebinding::operator()(const TensorData& view) const {
  if (substitute_ && view.storage) return substitute_(view);
  if (!affects(view)) return view;
  was_used_ = true;
  if (view.layout == old_.layout) return replacement_;
  std::optional<Layout> carried = carry_by_shift(view);
  if (!carried) carried = carry_by_position(view.layout);
  if (carried) return replacement_.with(*carried);
  throw ShapeError(fmt::format(
      "rebind: the graph uses a view of shape {} that reaches outside the old tensor, or was reshaped in a way that "
      "the strides of the new one do not allow; rebind that view, or the whole tensor to a row-major one",
      describe(view.layout.shape())));
}

std::vector<LaunchArgument> Rebinding::operator()(std::span<const LaunchArgument> arguments) const {
  std::vector<LaunchArgument> rebound(arguments.begin(), arguments.end());
  for (LaunchArgument& argument : rebound) argument.tensor = (*this)(argument.tensor);
  return rebound;
}

// Between tensors that lie alike, with no gaps, any view carries over, however it was reshaped.
std::optional<Layout> Rebinding::carry_by_shift(const TensorData& view) const {
  for (int axis = 0; axis < old_.layout.rank; ++axis) {
    if (old_.layout.extents[axis] > 1 && old_.layout.strides[axis] != replacement_.layout.strides[axis])
      return std::nullopt;
  }
  if (!footprint_of(old_).covers(footprint_of(view))) return std::nullopt;
  Layout shifted = view.layout;
  shifted.offset += replacement_.layout.offset - old_.layout.offset;
  return shifted;
}

// Otherwise each axis of the view must be a fixed step through the old tensor's positions that never leaves it.
std::optional<Layout> Rebinding::carry_by_position(const Layout& view) const {
  const std::optional<Position> first = position_at(old_.layout, view.offset - old_.layout.offset);
  if (!first || footprint_of(old_).overlaps_itself()) return std::nullopt;
  Layout carried = view;
  carried.offset = replacement_.layout.offset + distance_to(replacement_.layout, *first);
  Position last = *first;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.extents[axis] == 1) continue;
    const std::optional<Position> step = position_at(old_.layout, view.strides[axis]);
    if (!step) return std::nullopt;
    carried.strides[axis] = distance_to(replacement_.layout, *step);
    for (int old_axis = 0; old_axis < old_.layout.rank; ++old_axis) {
      last[old_axis] += (*step)[old_axis] * (view.extents[axis] - 1);
      if (last[old_axis] >= old_.layout.extents[old_axis]) return std::nullopt;
    }
  }
  return carried;
}

}  // namespace safetile::detail
