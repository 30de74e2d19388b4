#include <fmt/core.h>
#include <safetile/errors.hpp>
#include <safetile/strided.hpp>

#include <algorithm>
#include <vector>

#include "partition/describe.hpp"

namespace safetile::detail {
namespace {

__extension__ using Wide = __int128;
using Extents = std::vector<std::int64_t>;

Extents at_least_zero(Integers shape) {
  Extents extents;
  for (const std::int64_t extent : shape) extents.push_back(std::max<std::int64_t>(extent, 0));
  return extents;
}

bool is_empty(Integers extents) { return std::ranges::count(extents, 0) > 0; }

Layout empty_layout(const Layout& line, Extents extents) {
  // Even an empty view's extents must not multiply past the limit.
  Wide product = 1;
  for (std::int64_t& extent : extents) {
    if (extent >= as_many_as_fit || product * extent > max_extent) extent = 0;
    product *= std::max<std::int64_t>(extent, 1);
  }
  Layout empty = Layout::row_major(extents);
  empty.offset = line.offset;
  return empty;
}

[[noreturn]] void refuse(const Layout& line, Integers shape, Integers strides, std::int64_t offset, const char* why) {
  throw ShapeError(fmt::format("a view of shape {}, strides {} and offset {} over {} elements {}", describe(shape),
                               describe(strides), offset, line.extents[0], why));
}

void check_strides(const Layout& line, Integers shape, Integers strides, std::int64_t offset) {
  if (std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; }))
    refuse(line, shape, strides, offset, "has a negative stride");
}

/// Cuts the axes to span at most `room` elements, and gives how many they then span. They are `alone` if no outer axis
/// has several positions.
std::int64_t cut_to_fit(std::span<std::int64_t> extents, Integers strides, std::int64_t room, bool alone) {
  if (extents.empty()) return room > 0 ? 1 : 0;
  alone = alone && extents[0] <= 1;
  const bool is_innermost = extents.size() == 1;
  const std::int64_t row_room = alone || is_innermost ? room : std::min(room, strides[0]);
  const std::int64_t row = cut_to_fit(extents.subspan(1), strides.subspan(1), row_room, alone);
  if (row == 0) {
    if (is_innermost) extents[0] = 0;
    return 0;
  }
  extents[0] = std::min(extents[0], strides[0] == 0 ? 1 : (room - row) / strides[0] + 1);
  return (extents[0] - 1) * strides[0] + row;
}

}  // namespace

Layout strided_layout(const Layout& line, Integers shape, Integers strides, std::int64_t offset) {
  const Extents extents = at_least_zero(shape);
  if (is_empty(extents)) return empty_layout(line, extents);
  check_strides(line, shape, strides, offset);
  Wide last = offset;
  for (std::size_t axis = 0; axis < extents.size() && last < line.extents[0]; ++axis) {
    last += Wide{extents[axis] - 1} * strides[axis];
  }
  if (offset < 0 || last >= line.extents[0]) refuse(line, shape, strides, offset, "reaches outside them");
  Layout view = Layout::row_major(extents);
  view.offset = line.offset + offset * line.strides[0];
  for (int axis = 0; axis < view.rank; ++axis) {
    // Only the stride of an axis with one position can be longer than the line.
    view.strides[axis] = std::min(strides[axis], line.extents[0]) * line.strides[0];
  }
  return view;
}

Layout strided_layout_within(const Layout& line, Integers shape, Integers strides, std::int64_t offset) {
  Extents extents = at_least_zero(shape);
  if (is_empty(extents)) return empty_layout(line, extents);
  check_strides(line, shape, strides, offset);
  cut_to_fit(extents, strides, offset < 0 ? 0 : line.extents[0] - offset, true);
  return strided_layout(line, extents, strides, offset);
}

}  // namespace safetile::detail
