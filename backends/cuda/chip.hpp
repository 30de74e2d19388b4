#pragma once

#include "backends/cuda/driver.hpp"
#include "backends/gpu/target.hpp"

namespace safetile::detail::cuda {

/// One opened GPU.
struct Chip {
  /// The primary context, which the CUDA runtime and the libraries on it share.
  CUcontext context = nullptr;
  /// Null where the driver has no stream-ordered allocator, as on some virtual GPUs.
  CUmemoryPool pool = nullptr;
  int multiprocessors = 0;
  gpu::Target target{};
};

/// Throws DeviceError if there is no such GPU, or safetile cannot compile for it.
Chip open_chip(int index);

}  // namespace safetile::detail::cuda
