// The host half of st::unsafe: memory that safetile does not own, and tensors taken as raw pointers.
#include <fmt/core.h>
#include <safetile/detail/foreign.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <utility>

#include "ir/arguments.hpp"
#include "partition/describe.hpp"
#include "runtime/storage.hpp"

namespace safetile::detail {
namespace {

/// How many elements lie from the first of a layout to its last.
std::int64_t reach_of(const Layout& layout, DType dtype) {
  if (layout.size() == 0) return 0;
  std::int64_t reach = 1;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t steps = layout.extents[axis] - 1;
    if (steps == 0) continue;
    if (layout.strides[axis] < 0 || layout.strides[axis] > (max_extent / size_of(dtype) - reach) / steps) {
      throw ShapeError(fmt::format("shape {} with strides {} must have no negative stride, and span at most 2^62 bytes",
                                   describe(layout.shape()), describe(Integers(layout.strides).first(layout.rank))));
    }
    reach += steps * layout.strides[axis];
  }
  return reach;
}

TensorData view_at(const Device& device, DType dtype, const void* address, Integers shape, Integers strides) {
  Layout layout = Layout::row_major(shape);
  // A stride that is never taken may be anything, a negative one too.
  for (std::size_t axis = 0; axis < strides.size() && layout.size() > 0; ++axis)
    layout.strides[axis] = shape[axis] > 1 ? strides[axis] : std::max<std::int64_t>(strides[axis], 0);
  const std::int64_t bytes = reach_of(layout, dtype) * size_of(dtype);
  if ((address == nullptr && bytes > 0) || reinterpret_cast<std::uintptr_t>(address) % size_of(dtype) != 0) {
    throw OwnershipError(fmt::format("address {} cannot hold {} elements: it must be aligned to {} bytes, and not null",
                                     address, name_of(dtype), size_of(dtype)));
  }
  auto* const data = static_cast<std::byte*>(const_cast<void*>(address));
  return {std::make_shared<Storage>(backend_of(device), data, bytes), dtype, layout};
}

}  // namespace

TensorData borrow_memory(const Device& device, DType dtype, const void* address, Integers shape, Integers strides) {
  TensorData tensor = view_at(device, dtype, address, shape, strides);
  // A host stage may make a view for later, but cannot take the device's mutex.
  if (backend_of(device).is_usable()) {
    tensor.storage->share();
  } else {
    tensor.storage->share_later();
  }
  return tensor;
}

// With no known end, it would seem to overlap all memory above it, so it is not shared.
TensorData borrow_address(const Device& device, DType dtype, const void* address) {
  return view_at(device, dtype, address, std::array{address == nullptr ? 0 : ir::unknown_extent}, {});
}

void keep_with(const TensorData& tensor, std::shared_ptr<const void> owner) { tensor.storage->keep(std::move(owner)); }

TensorData as_pointer(const TensorData& tensor) {
  Layout line = Layout::row_major(std::array{reach_of(tensor.live().layout, tensor.dtype)});
  line.offset = tensor.layout.offset;
  return tensor.with(line);
}

}  // namespace safetile::detail
