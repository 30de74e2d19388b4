#include "backends/cuda/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"
#include "backends/gpu/runtime/support_code.hpp"

namespace safetile::detail::cuda {

int count_gpus() {
  try {
    int count = 0;
    return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS ? count : 0;
  } catch (const DeviceError&) {
    return 0;
  }
}

std::string describe_driver() {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "tell its version");
  return fmt::format("driver for CUDA {}.{}", version / 1000, version % 1000 / 10);
}

Device open_device(int index, Compiler compiler) {
  return gpu::open_once(fmt::format("cuda:{}", index), [&] {
    std::unique_ptr<const gpu::Chip> chip = open_chip(index);
    if (!gpu::has_support_code(chip->target.name)) require_nvrtc();
    return std::make_unique<gpu::BackendOf<LoadedKernel, Compiler>>(std::move(chip), compiler);
  });
}

}  // namespace safetile::detail::cuda
