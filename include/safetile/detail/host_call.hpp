// Host stages, copies and pinned memory with their types erased.
#pragma once

#include <safetile/detail/task.hpp>

#include <cstddef>
#include <memory>
#include <span>

namespace safetile::detail {

/// The elements of one argument, packed in host memory.
struct HostArray {
  void* data = nullptr;
  std::size_t size = 0;
};

/// Called with its state, and an array for each argument.
struct HostFunction {
  void (*call)(const void* state, const HostArray* arrays);
  std::shared_ptr<const void> state;
};

/// Moves from `arguments`; `written` has an entry for each.
TaskHandle make_host_stage(HostFunction function, std::span<LaunchArgument> arguments, std::span<const bool> written);
/// A launch that the CPU runs, wherever its tensors are.
TaskHandle make_host_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments);
TaskHandle make_copy(TensorData target, TensorData source);
/// Zeros, in page-locked host memory that belongs to the device.
TensorData make_pinned(const Device& device, DType dtype, Integers shape);

}  // namespace safetile::detail
