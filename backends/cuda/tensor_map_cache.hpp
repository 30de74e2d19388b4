#pragma once

#include <array>
#include <cstddef>

#include "backends/cuda/driver.hpp"
#include "backends/gpu/launch_plan.hpp"
#include "ir/arguments.hpp"

namespace safetile::detail::cuda {

/// The descriptors that one tensor map of a kernel had in its latest launches.
class TensorMapCache {
 public:
  /// Valid until the next call. A launch copies it, so it need not outlast the kernel.
  CUtensorMap* find_or_encode(const gpu::TensorMap& map, const ir::Argument& tensor);

 private:
  static constexpr std::size_t capacity = 8;

  alignas(128) std::array<CUtensorMap, capacity> descriptors_{};
  std::array<ir::Argument, capacity> tensors_{};
  std::size_t encoded_ = 0;
};

}  // namespace safetile::detail::cuda
