#include "backends/cuda/chip.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <limits>

namespace safetile::detail::cuda {
namespace {

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return value;
}

gpu::Target target_of(CUdevice device, int index) {
  const int major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const auto target = gpu::nvidia_target(major == 9 && minor == 0 ? "sm_90a" : fmt::format("sm_{}{}", major, minor));
  if (!target) {
    throw DeviceError(
        fmt::format("cuda:{} has compute capability {}.{}, and safetile needs 8.0 to 12.1; use Device::cpu()", index,
                    major, minor));
  }
  return *target;
}

// A pool of our own, as changing the device's default one would affect other libraries.
CUmemoryPool make_pool(int index) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = index;
  CUmemoryPool pool = nullptr;
  check(driver().cuMemPoolCreate(&pool, &properties), "create a memory pool");
  // By default a pool returns its free memory at every wait, and must map it again for the next tensor.
  cuuint64_t keep = std::numeric_limits<cuuint64_t>::max();
  check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep), "set up its memory pool");
  return pool;
}

}  // namespace

Chip open_chip(int index) {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (index < 0 || index >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}: the driver sees {} GPUs; use a lower index, or check CUDA_VISIBLE_DEVICES",
                    index, count));
  }
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, index), "open the GPU");
  Chip chip{.multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            .target = target_of(device, index)};
  check(driver().cuDevicePrimaryCtxRetain(&chip.context, device), "create a context");
  const ContextScope scope(chip.context);
  if (attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) chip.pool = make_pool(index);
  return chip;
}

}  // namespace safetile::detail::cuda
