#include <algorithm>

#include "tests/runtime/cuda/planned_device.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("the CUDA device fills, copies and frees in stream order") {
  const Device device = Device::cuda();
  CHECK(device.name() == "cuda:0");
  device.sync();
  const int before = fake_driver().allocations;
  CHECK(full<std::int8_t>(device, {3}, -2).to_host() == std::vector<std::int8_t>(3, -2));
  CHECK(full<std::int16_t>(device, {3}, -2).to_host() == std::vector<std::int16_t>(3, -2));
  CHECK(full<std::int64_t>(device, {3}, -1).to_host() == std::vector<std::int64_t>(3, -1));
  const auto copy = from_host(device, counting(6)).slice(0, 2, 5).clone();
  CHECK(copy.to_host() == Ints{2, 3, 4});
  device.sync();
  CHECK(fake_driver().allocations == before + 1);
  CHECK_REFUSED(zeros<int>(device, {1LL << 40}), DeviceError, "allocate 4398046511104 bytes on cuda:0");
  CHECK_REFUSED(Device::cuda(1), DeviceError, "no cuda:1", "sees 1");
}

TEST_CASE("another library's context is current again after each call") {
  int other = 0;
  auto* const foreign = reinterpret_cast<CUcontext>(&other);
  fake_driver().current = foreign;
  CHECK(full<int>(Device::cuda(), {2}, 5).clone().to_host() == Ints{5, 5});
  CHECK(std::exchange(fake_driver().current, nullptr) == foreign);
}

TEST_CASE("a launch runs once whichever context is current") {
  int other = 0;
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  for (auto* const context : {reinterpret_cast<CUcontext>(&other), CUcontext{}}) {
    auto z = zeros<int>(device, {4});
    int launches = 0;
    const auto picking = std::exchange(fake_driver().on_launch, nullptr);
    fake_driver().on_launch = [&](const auto& call) {
      ++launches;
      return picking(call);
    };
    fake_driver().current = context;
    launch(pick, partition(z), x, 2).async();
    if (context != nullptr) CHECK(std::exchange(fake_driver().current, nullptr) == context);
    fake_driver().on_launch = picking;
    CHECK(launches == 1);
    CHECK(z.to_host().front() == x.to_host()[2]);
  }
}

TEST_CASE("an event is recorded only where two streams conflict") {
  const Device device = picking_device(false);
  const Stream first(device);
  const Stream second(device);
  const auto x = from_host(device, counting(4));
  auto a = x.clone();
  auto b = x.clone();
  device.sync();
  const int before = fake_driver().events_recorded;
  for (int i = 0; i < 4; ++i) {
    launch(pick, partition(a), x, i).on(first).async();
    launch(pick, partition(b), x, i / 2).on(second).async();
  }
  CHECK(fake_driver().events_recorded == before);
  launch(pick, partition(b), a, 0).on(second).async();
  launch(pick, partition(b), a, 1).on(second).async();
  CHECK(fake_driver().events_recorded == before + 1);
  CHECK(b.to_host() == Ints(4, 3));
}

TEST_CASE("another stream waits for the last of several equal steps") {
  const Device device = picking_device(false);
  const Stream other(device);
  const auto x = from_host(device, counting(4));
  auto a = x.clone();
  auto b = x.clone();
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 2; ++i) launch(pick, partition(a), x, 2 * round + i).async();
    launch(pick, partition(b), a, 0).on(other).async();
  }
  launch(pick, partition(a), x, 0).async();
  CHECK(a.to_host() == Ints(4, 0));
  CHECK(b.to_host() == Ints(4, 3));
}

TEST_CASE("memory and code last until every stream that uses them is done") {
  const Device device = picking_device(false);
  auto a = zeros<int>(device, {4});
  auto b = zeros<int>(device, {4});
  const Stream first(device);
  const Stream second(device);
  const int modules = fake_driver().modules;
  {
    const Kernel local = pick;
    const auto x = from_host(device, counting(4));
    launch(local, partition(a), x, 1).on(first).async();
    launch(local, partition(b), x, 2).on(second).async();
  }
  CHECK(fake_driver().modules == modules + 1);
  second.sync();
  CHECK(a.to_host() == Ints(4, 1));
  CHECK(b.to_host() == Ints(4, 2));
  CHECK(fake_driver().modules == modules);
}

TEST_CASE("a fault flag poisons dependants on other streams, and is clean for its next launch") {
  const Device device = picking_device(true);
  const auto x = from_host(device, counting(4));
  auto bad = x.clone();
  auto derived = x.clone();
  auto cause = launch(pick, partition(bad), x, 4).async();
  auto dependant = launch(pick, partition(derived), bad, 0).on(Stream(device)).async();
  CHECK_FALSE(dependant.is_ready());
  CHECK_REFUSED(dependant.get(), KernelError, "skipped", "outside argument 1");
  CHECK(cause.is_ready());
  CHECK_THROWS_AS(derived.to_host(), KernelError);
  for (int i = 0; i < 2000; ++i) launch(pick, partition(bad), x, i % 4).async();
  CHECK(bad.to_host() == Ints(4, 3));
}

TEST_CASE("a lost device reaches whoever waits") {
  const auto x = zeros<int>(Device::cuda(), {4});
  fake_driver().lost = CUDA_ERROR_ILLEGAL_ADDRESS;
  CHECK_REFUSED(x.to_host(), DeviceError, "CUDA could not finish the queued work", "FAKE_ERROR");
  fake_driver().lost = CUDA_SUCCESS;
}

TEST_CASE("a persistent kernel gets the blocks that are resident, and no more than its programs") {
  const auto blocks_for = [](bool persistent, int cluster, int programs) {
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
  };
  CHECK(blocks_for(false, 1, 100) == 100);
  CHECK(blocks_for(true, 1, 100) == FakeDriver::multiprocessors * FakeDriver::blocks_per_multiprocessor);
  CHECK(blocks_for(true, 1, 3) == 3);
  CHECK(blocks_for(true, 2, 100) == 2 * FakeDriver::resident_clusters);
  CHECK(blocks_for(true, 2, 4) == 4);
}

TEST_CASE("each kind of parameter gets its value, at every launch") {
  const Kernel reader{"reader", [](Scalar<std::int64_t> /*n*/, Ref<int, dyn, dyn> /*x*/) {}};
  using Words = std::vector<std::int64_t>;
  gpu::LaunchPlan plan;
  plan.parameters = {{Kind::extent, 1, 1}, {Kind::stride, 1, 0}, {Kind::scalar, 0}, {Kind::grid_extent, -1, 0}};
  Words seen(plan.parameters.size());
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    for (int i = 0; i < std::ssize(seen); ++i) seen[i] = parameter<std::int64_t>(launch, i);
    return [] {};
  };
  const auto x = zeros<int>(device_with(plan), {3, 5});
  launch(reader, -7, x.slice(1, 0, 4)).grid({2}).sync();
  CHECK(seen == Words{4, 5, -7, 2});
  launch(reader, 8, x.slice(1, 0, 4)).grid({2}).sync();
  CHECK(seen == Words{4, 5, 8, 2});
  launch(reader, 8, x.slice(0, 0, 1)).grid({6}).sync();
  CHECK(seen == Words{5, 0, 8, 6});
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

TEST_CASE("a kernel goes from its lambda through NVRTC to one launch by its plan") {
  FakeLaunch seen{};
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    seen = launch;
    return [] {};
  };
  const auto x = zeros<int>(Device::cuda(), {12});
  launch(add, partition(x.clone()), x, x).sync();
  CHECK(seen.blocks == 3);
  CHECK(static_cast<int>(seen.threads) == compile(add, "sm_90a").resources().threads);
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
