#include <algorithm>
#include <array>
#include <cstdlib>

#include "jit/targets.hpp"
#include "tests/runtime/gpu/planned_device.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a GPU fills, copies and frees in stream order") {
  const Device device = fake_gpu();
  CHECK(device.name() == vendor().prefix + ":0");
  device.sync();
  const int before = fake_driver().allocations;
  CHECK(full<std::int8_t>(device, {3}, -2).to_host() == std::vector<std::int8_t>(3, -2));
  CHECK(full<std::int16_t>(device, {3}, -2).to_host() == std::vector<std::int16_t>(3, -2));
  CHECK(full<std::int64_t>(device, {3}, -1).to_host() == std::vector<std::int64_t>(3, -1));
  const auto copy = from_host(device, counting(6)).slice(0, 2, 5).clone();
  CHECK(copy.to_host() == Ints{2, 3, 4});
  device.sync();
  CHECK(fake_driver().allocations == before + 1);
  CHECK_REFUSED(zeros<int>(device, {1LL << 40}), DeviceError, "allocate 4398046511104 bytes on " + device.name());
  CHECK_REFUSED(vendor().device(1), DeviceError, "no " + vendor().prefix + ":1", "sees 1");
}

TEST_CASE("with no pool, memory is freed only once its stream has finished with it") {
  const Device device = [] {
    const OtherMachine machine({.has_pools = false});
    return picking_device(false);
  }();
  auto z = zeros<int>(device, {4});
  const int before = fake_driver().allocations;
  launch(pick, partition(z), from_host(device, counting(4)), 3).async();
  CHECK(z.to_host() == Ints(4, 3));
  CHECK(fake_driver().allocations == before);
}

TEST_CASE("Device::best finds the GPU") {
  const char* const chosen = std::getenv("SAFETILE_DEVICE");
  if (chosen != nullptr && *chosen != '\0') SKIP("SAFETILE_DEVICE chooses the device");
  const Device device = fake_gpu();
  CHECK(detail::named_device(vendor().prefix) == device);
  if (vendor().prefix != "cuda" && detail::count_cuda_gpus() > 0) SKIP("this machine's NVIDIA GPU comes first");
  CHECK(Device::best() == device);
}

TEST_CASE("another library's context is current again after each call") {
  int other = 0;
  void* const foreign = &other;
  fake_driver().current = foreign;
  const Device device = fake_gpu();
  CHECK(full<int>(device, {2}, 5).clone().to_host() == Ints{5, 5});
  CHECK(std::exchange(fake_driver().current, nullptr) == foreign);
}

TEST_CASE("a launch runs once whichever context is current") {
  int other = 0;
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  for (void* const context : std::array<void*, 2>{&other, nullptr}) {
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
  const auto x = zeros<int>(fake_gpu(), {4});
  fake_driver().lost = illegal_address;
  CHECK_REFUSED(x.to_host(), DeviceError, vendor().api + " could not finish the queued work", "FAKE_ERROR");
  fake_driver().lost = ok;
}

TEST_CASE("a persistent kernel gets the blocks that are resident, and no more than its programs") {
  const auto blocks_if_not_persistent = blocks_for(false, 1, 100);
  CHECK(blocks_if_not_persistent == 100);
  CHECK(blocks_for(true, 1, 100) == FakeDriver::multiprocessors * FakeDriver::blocks_per_multiprocessor);
  CHECK(blocks_for(true, 1, 3) == 3);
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

TEST_CASE("a kernel goes from its lambda through the vendor's compiler to one launch by its plan") {
  FakeLaunch seen{};
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    seen = launch;
    return [] {};
  };
  const auto x = zeros<int>(fake_gpu(), {12});
  launch(add, partition(x.clone()), x, x).sync();
  CHECK(seen.blocks == 3);
  CHECK(static_cast<int>(seen.threads) == compile(add, vendor().target).resources().threads);
}

}  // namespace
}  // namespace safetile::testing
