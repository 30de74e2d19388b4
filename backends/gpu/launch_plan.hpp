// What the host must do to launch a lowered kernel, on a real GPU or in the simulator.
#pragma once

#include <safetile/element.hpp>

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/arguments.hpp"

namespace safetile::detail::gpu {

/// The value of the fault flag while no check has failed. A failed check sets it to its index.
inline constexpr std::uint32_t no_fault = 0xFFFFFFFF;

/// One parameter of the device function.
struct KernelParameter {
  /// For any n below 2^31, n / grid_extent is n * grid_reciprocal >> grid_shift.
  enum class Kind : std::uint8_t {
    address,
    extent,
    stride,
    scalar,
    grid_extent,
    grid_reciprocal,
    grid_shift,
    fault_flag
  };

  Kind kind = Kind::address;
  int argument = -1;
  int axis = -1;
  DType dtype = DType::u64;  ///< It is passed in size_of(dtype) bytes.

  friend bool operator==(const KernelParameter&, const KernelParameter&) = default;
};

/// A descriptor through which the copy engine moves boxes of one argument. It pads loads with zeros.
struct TensorMap {
  int argument = -1;
  DType dtype = DType::none;
  std::vector<int> axes{};  ///< The argument's axes, the one of unit stride first.
  std::vector<int> box{};   ///< Elements along each of those.
  int swizzle_bytes = 0;    ///< 0, 32, 64 or 128.
  /// An axis that each copy may end where it likes, or -1. The last of `axes` is then one that mapped_tensor adds.
  int clipped_axis = -1;
  bool rounds = false;  ///< The tensor holds floats, which loads round to `dtype`, tf32.
  /// Along each of `axes`, how many of the tensor's elements lie from one of the box's to the next. None means all 1.
  std::vector<int> steps{};

  int step(std::size_t position) const { return steps.empty() ? 1 : steps[position]; }
  friend bool operator==(const TensorMap&, const TensorMap&) = default;
};

/// The tensor that a map describes. A clipped axis of extent E gets a twin of extent E + 1 and the same stride, and the
/// base moves back by E strides. Row r of a copy that ends at `end` has the coordinates (E - end + r, end) on the two:
/// its address is that of row r, and it is outside the map from r = end on.
inline ir::Argument mapped_tensor(const TensorMap& map, ir::Argument tensor) {
  if (map.clipped_axis < 0) return tensor;
  constexpr int least_stride_bytes = 16;
  const int size = size_of(map.dtype);
  const std::int64_t extent = tensor.extents[map.clipped_axis];
  const std::int64_t stride = extent > 1 ? tensor.strides[map.clipped_axis] : least_stride_bytes / size;
  tensor.extents[map.axes.back()] = extent + 1;
  tensor.strides[map.axes.back()] = stride;
  tensor.data = reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(tensor.data) - extent * stride * size);
  return tensor;
}

struct LaunchPlan {
  int threads = 0;
  int shared_bytes = 0;  ///< Dynamic shared memory.
  int cluster = 1;
  /// The blocks loop over the programs, so any multiple of `cluster` of them will do; launch as many as are resident.
  /// Otherwise there is one block for each program. The grid has one axis either way.
  bool persistent = false;
  /// The device function takes the tensor maps by value, 128 bytes each, and then the parameters.
  std::vector<TensorMap> tensor_maps;
  std::vector<KernelParameter> parameters;
  /// Every thread begins by waiting for the kernel before this one, so it may be launched before that has ended.
  bool starts_early = false;
};

/// The value of a parameter in one launch; `fault_flag` is the device address of a u32.
inline Bits parameter_value(const KernelParameter& parameter, const ir::Invocation& invocation,
                            const void* fault_flag) {
  using Kind = KernelParameter::Kind;
  if (parameter.kind == Kind::fault_flag) return reinterpret_cast<std::uintptr_t>(fault_flag);
  if (parameter.kind == Kind::grid_extent) return invocation.grid[parameter.axis];
  if (parameter.kind == Kind::grid_reciprocal || parameter.kind == Kind::grid_shift) {
    const auto extent = static_cast<Bits>(invocation.grid[parameter.axis]);
    const Bits shift = 31 + std::bit_width(extent - 1);
    return parameter.kind == Kind::grid_shift ? shift : ((Bits{1} << shift) + extent - 1) / extent;
  }
  const ir::Argument& argument = invocation.arguments[parameter.argument];
  switch (parameter.kind) {
    case Kind::address: return reinterpret_cast<std::uintptr_t>(argument.data);
    case Kind::extent: return argument.extents[parameter.axis];
    case Kind::stride: return argument.extents[parameter.axis] > 1 ? argument.strides[parameter.axis] : 0;
    default: return argument.scalar;
  }
}

}  // namespace safetile::detail::gpu
