#include "backends/cuda/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"

namespace safetile::detail::cuda {

bool has_gpu() {
  try {
    int count = 0;
    return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS && count > 0;
  } catch (const DeviceError&) {
    return false;
  }
}

Device open_device(int index, Compiler compiler) {
  return gpu::open_once(fmt::format("cuda:{}", index), [&] {
    std::unique_ptr<const gpu::Chip> chip = open_chip(index);
    require_nvrtc();
    return std::make_unique<gpu::BackendOf<LoadedKernel, Compiler>>(std::move(chip), compiler);
  });
}

}  // namespace safetile::detail::cuda
