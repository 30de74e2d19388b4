// Devices on the fake driver whose kernels a test describes.
#pragma once

#include <algorithm>
#include <utility>

#include "backends/gpu/launch_plan.hpp"
#include "backends/gpu/runtime/device.hpp"
#include "tests/runtime/gpu/fake/driver.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

namespace gpu = detail::gpu;
namespace ir = detail::ir;
using Kind = gpu::KernelParameter::Kind;
using Edges = std::vector<FakeEdge>;

struct Vendor {
  std::string api;
  std::string prefix;  ///< Of its devices' names.
  std::string target;  ///< Of its fake GPU.
  bool updates_copies;
  Device (*device)(int index);
};

// Each vendor's executable defines these two. They may skip the test, so its first call must be outside a CHECK.
const Vendor& vendor();
/// A new device, with the plan that a test gives in place of a compiled one.
Device device_with(const gpu::LaunchPlan& plan);

inline Device fake_gpu() { return vendor().device(0); }

template <class LoadedKernel, class Binary>
Device install_planned(std::unique_ptr<const gpu::Chip> chip, const gpu::LaunchPlan& plan) {
  auto compiler = [plan](const auto&... /*inputs*/) { return Binary{"entry", plan, {}}; };
  return detail::Backend::install(
      std::make_unique<gpu::BackendOf<LoadedKernel, decltype(compiler)>>(std::move(chip), compiler));
}

/// While it lives, the fake driver is that of another machine.
class OtherMachine {
 public:
  explicit OtherMachine(FakeMachine machine) { fake_driver().machine = std::move(machine); }
  OtherMachine(const OtherMachine&) = delete;
  OtherMachine& operator=(const OtherMachine&) = delete;
  ~OtherMachine() { fake_driver().machine = {}; }
};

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

/// Adds the runtime's own kernel to those that the fake driver can run.
inline void imitate_fault_collector() {
  fake_driver().on_launch = [others = fake_driver().on_launch](const FakeLaunch& launch) -> std::function<void()> {
    if (launch.function != "safetile_collect_faults") return others(launch);
    return [result = parameter<unsigned*>(launch, 0), flags = parameter<unsigned*>(launch, 1),
            count = parameter<unsigned>(launch, 2), stride = parameter<unsigned>(launch, 3)] {
      for (unsigned node = 0; node < count; ++node) {
        if (flags[node] != gpu::no_fault)
          *result = std::min(*result, node * stride + std::exchange(flags[node], gpu::no_fault));
      }
    };
  };
}

inline unsigned blocks_for(bool persistent, int cluster, int programs) {
  gpu::LaunchPlan plan;
  plan.persistent = persistent;
  plan.cluster = cluster;
  unsigned blocks = 0;
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    blocks = launch.blocks;
    return [] {};
  };
  launch(set, partition(zeros<int>(device_with(plan), {4 * programs})), 0).sync();
  return blocks;
}

}  // namespace safetile::testing
