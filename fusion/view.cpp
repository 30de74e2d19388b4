#include "fusion/view.hpp"

#include <bit>

namespace safetile::detail::fusion {

Footprint View::footprint() const {
  return {std::bit_cast<const std::byte*>(layout.offset * size_of(dtype)), layout, size_of(dtype)};
}

bool View::rearranges(const View& other) const {
  return storage == other.storage && dtype == other.dtype && footprint().is_same_as(other.footprint()) &&
         !footprint().overlaps_itself();
}

std::int64_t View::last() const {
  std::int64_t offset = layout.offset;
  for (int axis = 0; axis < layout.rank; ++axis) offset += (layout.extents[axis] - 1) * layout.strides[axis];
  return offset;
}

}  // namespace safetile::detail::fusion
