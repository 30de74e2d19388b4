// What only CUDA has. The tests that all vendors share are in ../gpu.
#include "backends/amd/chip.hpp"
#include "backends/amd/loaded_kernel.hpp"
#include "backends/cuda/chip.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "tests/runtime/gpu/planned_device.hpp"

namespace safetile::testing {

namespace cuda = detail::cuda;

const Vendor& vendor() {
  static const Vendor nvidia{
      .api = "CUDA", .prefix = "cuda", .target = "sm_90a", .updates_copies = true, .device = Device::cuda};
  return nvidia;
}

Device device_with(const gpu::LaunchPlan& plan) {
  return install_planned<cuda::LoadedKernel, cuda::Binary>(cuda::open_chip(0), plan);
}

namespace {

TEST_CASE("in a copy between two vendors' GPUs, neither touches what the other has pinned") {
  const Device amd = install_planned<detail::amd::LoadedKernel, detail::amd::Binary>(detail::amd::open_chip(0), {});
  const auto x = from_host(Device::cuda(), counting(6));
  auto y = zeros<int>(amd, {6});
  auto z = zeros<int>(Device::cuda(), {6});
  // The fake runs one stream at a time, so each source must be waited for first.
  copy(y, x).async();
  Device::cuda().sync();
  copy(z, y).async();
  amd.sync();
  CHECK(z.to_host() == counting(6));
  CHECK(fake_driver().pageable_copies == 0);
}

TEST_CASE("a persistent kernel in clusters gets those that are resident") {
  CHECK(blocks_for(true, 2, 100) == 2 * FakeDriver::resident_clusters);
  CHECK(blocks_for(true, 2, 4) == 4);
}

TEST_CASE("no edge to or from a transfer is programmatic") {
  fake_driver().on_launch = [](const FakeLaunch& /*launch*/) { return [] {}; };
  auto x = zeros<int>(Device::cuda(), {4});
  auto buffer = pinned<int>(Device::cuda(), {4});
  const auto step = [&] { return launch(increment, partition(x)); };
  const Graph graph = capture(copy(x, buffer).then(step()).then(step()).then(copy(buffer, x)));
  CHECK(fake_driver().edges == Edges{{0, 1, false}, {1, 2, true}, {2, 3, false}});
}

TEST_CASE("only a small kernel in a chain is launched early") {
  fake_driver().on_launch = [](const FakeLaunch& /*launch*/) { return [] {}; };
  auto x = zeros<int>(Device::cuda(), {4 * FakeDriver::multiprocessors + 4});
  const auto on_first = [&](int elements) { return launch(increment, partition(x.slice(0, 0, elements))); };
  const Graph graph = capture(on_first(4)
                                  .then(on_first(8))
                                  .then(launch(increment, partition(x)))
                                  .then(when_all(on_first(4), launch(increment, partition(x.slice(0, 4, 8)))))
                                  .then(on_first(8)));
  CHECK(fake_driver().edges ==
        Edges{{0, 1, true}, {1, 2, false}, {2, 3, false}, {2, 4, false}, {3, 5, false}, {4, 5, false}});
}

TEST_CASE("a tensor map follows the view, and is encoded once for it") {
  const Kernel reader{"reader", [](Ref<bf16, dyn, dyn> /*x*/) {}};
  gpu::LaunchPlan plan;
  plan.tensor_maps = {{0, detail::DType::bf16, {0, 1}, {64, 8}, 128}};
  const Device device = device_with(plan);
  FakeTensorMap used;
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    used = fake_driver().tensor_maps.at(static_cast<CUtensorMap*>(launch.parameters[0])->opaque[0]);
    return [] {};
  };
  const auto x = zeros<bf16>(device, {10, 72});
  const std::size_t before = fake_driver().tensor_maps.size();
  for (int round = 0; round < 3; ++round) {
    launch(reader, x.transpose()).grid({1}).sync();
    CHECK(used.extents == std::vector<cuuint64_t>{72, 10});
    CHECK(used.strides == std::vector<cuuint64_t>{144});
    CHECK(used.box == std::vector<cuuint32_t>{64, 8});
    launch(reader, x.slice(0, 0, 1).slice(1, 0, 24).reshape({24, 1})).grid({1}).sync();
    CHECK(used.extents == std::vector<cuuint64_t>{24, 1});
    CHECK(used.strides == std::vector<cuuint64_t>{48});
  }
  CHECK(fake_driver().tensor_maps.size() == before + 2);
}

TEST_CASE("the box of a tensor map with steps includes the elements that it skips") {
  const Kernel reader{"reader", [](Ref<bf16, dyn, dyn> /*x*/) {}};
  gpu::LaunchPlan plan;
  plan.tensor_maps = {{.argument = 0, .dtype = detail::DType::bf16, .axes = {1, 0}, .box = {64, 8}, .steps = {1, 3}}};
  fake_driver().on_launch = [](const FakeLaunch& /*launch*/) { return [] {}; };
  launch(reader, zeros<bf16>(device_with(plan), {10, 72})).grid({1}).sync();
  CHECK(fake_driver().tensor_maps.back().box == std::vector<cuuint32_t>{64, 24});
  CHECK(fake_driver().tensor_maps.back().steps == std::vector<cuuint32_t>{1, 3});
}

TEST_CASE("a tensor map with a clipped axis starts one extent early, and has a twin of that axis") {
  const Kernel reader{"reader", [](Ref<bf16, dyn, dyn> /*x*/) {}};
  gpu::LaunchPlan plan;
  plan.tensor_maps = {{0, detail::DType::bf16, {1, 0, 2}, {64, 8, 1}, 128, 0}};
  plan.parameters = {{Kind::address, 0}};
  std::uintptr_t address = 0;
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    address = parameter<std::uintptr_t>(launch, 1);
    return [] {};
  };
  launch(reader, zeros<bf16>(device_with(plan), {10, 72})).grid({1}).sync();
  const FakeTensorMap& used = fake_driver().tensor_maps.back();
  CHECK(address - reinterpret_cast<std::uintptr_t>(used.address) == 1440);
  CHECK(used.extents == std::vector<cuuint64_t>{72, 10, 11});
  CHECK(used.strides == std::vector<cuuint64_t>{144, 144});
}

TEST_CASE("the copy kernels compile for the oldest and the newest target") {
  CHECK_FALSE(cuda::compile_cubin(gpu::copy_kernels_source, "copy", "sm_80", cuda::Purpose::support).bytes.empty());
  CHECK_FALSE(cuda::compile_cubin(gpu::copy_kernels_source, "copy", "sm_121", cuda::Purpose::support).bytes.empty());
}

TEST_CASE("resources come from the report of ptxas") {
  const std::string source = R"(extern "C" __global__ void k(float* x, int i) {
    float local[64];
    for (int j = 0; j < 64; ++j) local[j] = x[j];
    local[i] += 1;
    x[0] = local[i / 2];
  })";
  Resources resources;
  const std::string warning = "ptxas info    : (C7510) Potential Performance Loss: wgmma is serialized";
  cuda::read_ptxas_report(cuda::compile_cubin(source, "k", "sm_90a", cuda::Purpose::inspection).log + warning,
                          resources);
  CHECK(resources.registers > 0);
  CHECK(resources.spill_bytes == 256);
  CHECK(resources.warnings == std::vector{warning});
  CHECK_REFUSED(cuda::compile_cubin("nonsense;", "k", "sm_80", cuda::Purpose::launch), CompileError, "kernel 'k'",
                "nonsense");
}

}  // namespace
}  // namespace safetile::testing
