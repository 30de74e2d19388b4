// Usage: deployed FILE cpu|cuda
#include <algorithm>
#include <string_view>
#include <vector>

#include "jit/targets.hpp"
#include "tests/export/deployed/expect.hpp"
#include "tests/export/kernels.hpp"

namespace safetile::testing {
namespace {

void run(const KernelFile& file, const Device& device) {
  const auto kernel = load_scaled(file);
  const auto x = from_host(device, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8});
  auto z = zeros<float>(device, {8});
  launch(kernel, partition(z), x, 2, 0).sync();
  expect(z.to_host() == std::vector<float>{3, 5, 7, 9, 11, 13, 15, 17}, "dense arguments");
  launch(kernel, partition(z.slice(0, 1, 8, 3)), x.slice(0, 5, 8), 10, 2).sync();
  expect(z.slice(0, 1, 8, 3).to_host() == std::vector<float>{68, 78, 88}, "strided, unaligned ones");
  expect(is_refused<OwnershipError>([&] { launch(kernel, partition(z), z, 2, 0).sync(); }), "overlap is refused");
  expect(is_refused<ShapeError>([&] { launch(kernel, partition(z), x, -1, 0).sync(); }), "a require is enforced");
  const Graph outside = capture(launch(kernel, partition(z), x, 2, 8));
  expect(is_refused<KernelError>([&] { outside.replay().sync(); }), "a check fails, in a graph");

  for (const int rows : {512, 300, 3}) {
    const int depth = rows == 3 ? 33 : 256;
    auto c = zeros<float>(device, {rows, 128});
    const auto a = full<bf16>(device, {rows, depth}, bf16(2));
    launch(load_product(file), partition(c), a, full<bf16>(device, {depth, 128}, bf16(3))).sync();
    expect(c.to_host() == std::vector<float>(c.size(), 6.0f * depth), "a product");
  }
}

int run_on(const char* path, std::string_view name) {
  const KernelFile file = load_kernels(path);
  const bool can_run = name == "cpu"
                           ? std::ranges::count(detail::cpu_levels_here(), "x86-64") > 0
                           : detail::count_cuda_gpus() > 0 && !is_refused<DeviceError>([] { Device::cuda(); });
  if (!can_run) {
    std::puts("skipped: this machine has no such device that the file has code for");
    return 77;
  }
  run(file, detail::named_device(name));
  return finish();
}

}  // namespace
}  // namespace safetile::testing

int main(int /*count*/, char** words) {  // NOLINT(bugprone-exception-escape): an exception fails the test.
  return safetile::testing::run_on(words[1], words[2]);
}
