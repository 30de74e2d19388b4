// Usage: deployed_on_fake FILE
#include <algorithm>
#include <vector>

#include "tests/export/deployed/expect.hpp"
#include "tests/export/kernels.hpp"
#include "tests/runtime/gpu/fake/driver.hpp"

namespace safetile::testing {
namespace {

int run(const char* path) {
  expect(is_refused<DeviceError>([] { Device::cuda(); }), "with neither NVRTC nor a file, the GPU does not open");
  const KernelFile file = load_kernels(path);
  const Device device = Device::cuda();
  std::vector<FakeLaunch> launches;
  fake_driver().on_launch = [&](const FakeLaunch& call) {
    launches.push_back(call);
    return [] {};
  };

  auto z = zeros<float>(device, {1000});
  const auto x = zeros<float>(device, {1000});
  launch(load_scaled(file), partition(z), x, 2, 0).sync();
  expect(launches.size() == 1 && launches[0].blocks == 4 && launches[0].threads > 0, "a block for each program");
  capture(launch(load_scaled(file), partition(z), x, 2, 0)).replay().sync();
  expect(launches.back().function == "safetile_collect_faults", "a graph has the kernel that collects faults");
  static_cast<void>(z.slice(0, 0, 1000, 2).to_host());
  expect(launches.back().function == "safetile_copy", "a strided copy has its kernel");

  auto c = zeros<float>(device, {512, 128});
  const auto multiply = [&](int depth) {
    launch(load_product(file), partition(c), zeros<bf16>(device, {512, depth}), zeros<bf16>(device, {depth, 128}))
        .sync();
    return std::exchange(fake_driver().tensor_maps, {});
  };
  const std::vector<FakeTensorMap> maps = multiply(256);
  expect(std::ranges::count(maps, std::vector<std::uint64_t>{256, 512}, &FakeTensorMap::extents) == 1,
         "an aligned product uses TMA");
  expect(multiply(33).empty(), "one with unaligned rows does not");
  expect(is_refused<DeviceError>([&] { fill(z.slice(0, 0, 1000, 2), 1).sync(); }),
         "what is not in the file is refused");
  return finish();
}

}  // namespace
}  // namespace safetile::testing

int main(int /*count*/, char** words) {  // NOLINT(bugprone-exception-escape): an exception fails the test.
  return safetile::testing::run(words[1]);
}
