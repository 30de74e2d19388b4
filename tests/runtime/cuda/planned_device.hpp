// Devices on the fake driver whose kernels a test describes.
#pragma once

#include <algorithm>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"
#include "tests/runtime/cuda/fake/driver.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

namespace cuda = detail::cuda;
namespace gpu = detail::gpu;
namespace ir = detail::ir;
using Kind = gpu::KernelParameter::Kind;

/// The CUDA queues and launcher, with the plan that a test gives in place of a compiled one.
class PlannedBackend final : public gpu::GpuBackend {
 public:
  explicit PlannedBackend(gpu::LaunchPlan plan) : GpuBackend(cuda::open_chip(0)), plan_(std::move(plan)) {}

  std::shared_ptr<const detail::Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                                 const ir::Specialization& /*specialization*/) override {
    return std::make_shared<cuda::LoadedKernel>(chip(), traced, cuda::Binary{"entry", plan_, {}});
  }

 private:
  gpu::LaunchPlan plan_;
};

inline Device device_with(gpu::LaunchPlan plan) {
  return detail::Backend::install(std::make_unique<PlannedBackend>(std::move(plan)));
}

template <class T>
T parameter(const FakeLaunch& launch, int index) {
  return *static_cast<T*>(launch.parameters[index]);
}

/// A device on which every kernel is `pick`, for tensors of four elements. Its check is left out unless `checked`.
inline Device picking_device(bool checked) {
  gpu::LaunchPlan plan;
  plan.parameters = {{Kind::address, 0}, {Kind::address, 1}, {Kind::scalar, 2}};
  if (checked) plan.parameters.push_back({Kind::fault_flag});
  fake_driver().on_launch = [checked](const FakeLaunch& launch) {
    return [z = parameter<int*>(launch, 0), x = parameter<int*>(launch, 1), index = parameter<int>(launch, 2),
            flag = checked ? parameter<unsigned*>(launch, 3) : nullptr] {
      if (index < 4) {
        std::fill_n(z, 4, x[index]);
      } else {
        *flag = 0;
      }
    };
  };
  return device_with(plan);
}

}  // namespace safetile::testing
