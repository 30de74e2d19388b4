#include "backends/amd/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include "backends/amd/chip.hpp"
#include "backends/amd/driver.hpp"
#include "backends/amd/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"
#include "backends/gpu/runtime/support_code.hpp"

namespace safetile::detail::amd {

int count_gpus() {
  try {
    int count = 0;
    return succeeded(driver().hipGetDeviceCount(&count)) ? count : 0;
  } catch (const DeviceError&) {
    return 0;
  }
}

Device open_device(int index, Compiler compiler) {
  return gpu::open_once(fmt::format("amd:{}", index), [&] {
    std::unique_ptr<const gpu::Chip> chip = open_chip(index);
    if (!gpu::has_support_code(chip->target.name)) describe_compiler(chip->target.name);
    return std::make_unique<gpu::BackendOf<LoadedKernel, Compiler>>(std::move(chip), compiler);
  });
}

}  // namespace safetile::detail::amd
