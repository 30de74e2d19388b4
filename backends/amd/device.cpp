#include "backends/amd/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include "backends/amd/chip.hpp"
#include "backends/amd/driver.hpp"
#include "backends/amd/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"

namespace safetile::detail::amd {

bool has_gpu() {
  try {
    int count = 0;
    return succeeded(driver().hipGetDeviceCount(&count)) && count > 0;
  } catch (const DeviceError&) {
    return false;
  }
}

Device open_device(int index, Compiler compiler) {
  return gpu::open_once(fmt::format("amd:{}", index), [&] {
    std::unique_ptr<const gpu::Chip> chip = open_chip(index);
    require_compiler(chip->target.name);
    return std::make_unique<gpu::BackendOf<LoadedKernel, Compiler>>(std::move(chip), compiler);
  });
}

}  // namespace safetile::detail::amd
