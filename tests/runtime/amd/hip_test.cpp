// What only HIP has. The tests that all vendors share are in ../gpu.
#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <thread>

#include "backends/amd/chip.hpp"
#include "backends/amd/loaded_kernel.hpp"
#include "backends/amd/support_kernels.hpp"
#include "tests/amd/compiler.hpp"
#include "tests/runtime/gate.hpp"
#include "tests/runtime/gpu/planned_device.hpp"

namespace safetile::testing {

namespace amd = detail::amd;

const Vendor& vendor() {
  test::skip_without_compiler("gfx942");
  static const Vendor hip{
      .api = "HIP", .prefix = "amd", .target = "gfx942", .updates_copies = false, .device = Device::amd};
  return hip;
}

Device device_with(const gpu::LaunchPlan& plan) {
  test::skip_without_compiler("gfx942");
  return install_planned<amd::LoadedKernel, amd::Binary>(amd::open_chip(0), plan);
}

namespace {

TEST_CASE("the target is the chip's name without its features, and an unknown chip is refused") {
  const auto target_of = [](const char* architecture) {
    const OtherMachine machine({.architecture = architecture});
    return amd::open_chip(0)->target.name;
  };
  CHECK(target_of("gfx950:sramecc+:xnack-") == "gfx950");
  CHECK(target_of("gfx90a:xnack+") == "gfx90a");
  CHECK(target_of("gfx1100") == "gfx1100");
  CHECK_REFUSED(target_of("gfx906:sramecc-"), DeviceError, "amd:0 is a gfx906,", "gfx942");
}

TEST_CASE("the runtime's own kernels compile for every AMD target") {
  const std::string source = std::string(gpu::copy_kernels_source) + gpu::fault_collector_source + amd::waiter_source;
  const char* const target = GENERATE(from_range(test::amd_targets));
  test::skip_without_compiler(target);
  const std::vector<std::byte> bytes = amd::compile_support_kernels(source, "support", gpu::amd_target(target).value());
  const std::string_view object(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (const std::string name : {"safetile_copy", "safetile_fill", "safetile_collect_faults", amd::waiter_name})
    CHECK(object.find(name + ".kd") != std::string_view::npos);
}

TEST_CASE("a grid of more than 2^32 threads is refused") {
  const Kernel idle{"idle", [](Ref<int, dyn> /*x*/) {}};
  gpu::LaunchPlan plan;
  plan.threads = 256;
  fake_driver().on_launch = [](const FakeLaunch& /*launch*/) { return [] {}; };
  const auto x = zeros<int>(device_with(plan), {4});
  launch(idle, x).grid({(1 << 24) - 1}).sync();
  CHECK_REFUSED(launch(idle, x).grid({1 << 24}).sync(), ShapeError, "16777216 programs are more than a HIP grid holds");
}

TEST_CASE("where HIP cannot wait for a value, a kernel holds up a copy from another device") {
  const bool admits_it = GENERATE(true, false);
  const Device working = device_with({});
  const OtherMachine machine({.waits_for_values = false});
  int waiters = 0;
  fake_driver().on_launch = [&](const FakeLaunch& launch) {
    waiters += launch.function == amd::waiter_name ? 1 : 0;
    return [word = parameter<std::uint32_t*>(launch, 0)] {
      while (std::atomic_ref(*word) == 0) std::this_thread::yield();
    };
  };
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  auto z = zeros<int>(admits_it ? device_with({}) : working, {4});
  gate.hold();
  auto future = launch(set, partition(x), 7).then(copy(z, x)).async();
  CHECK_FALSE(future.is_ready());
  gate.open();
  CHECK(z.to_host() == Ints(4, 7));
  CHECK(waiters == 1);
}

TEST_CASE("before ROCm 6.2 a replay launches its nodes in turn, with its Params, rebinds and faults") {
  const OtherMachine machine({.version = 60'140'093});
  const Device device = picking_device(true);
  imitate_fault_collector();
  const FakeDriver before = fake_driver();
  const auto x = from_host(device, counting(4));
  auto z = x.clone();
  auto first = pinned<int>(device, {4});
  auto second = pinned<int>(device, {4});
  Param<std::int64_t> index(1);
  Graph graph = capture(launch(pick, partition(z), x, index).then(copy(first, z)));
  graph.replay().async();
  index.set(2);
  graph.rebind(first, second);
  graph.replay().async();
  CHECK(first.to_host() == Ints(4, 1));
  CHECK(second.to_host() == Ints(4, 2));
  index.set(4);
  CHECK_REFUSED(graph.replay().sync(), KernelError, "outside argument 1");
  CHECK(fake_driver().graphs_instantiated == before.graphs_instantiated);
}

TEST_CASE("a HIP graph whose Param keeps changing is built again now and then") {
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  auto z = x.clone();
  Param<std::int64_t> index(0);
  const Graph graph = capture(launch(pick, partition(z), x, index));
  const FakeDriver before = fake_driver();
  for (int turn = 0; turn < 2500; ++turn) {
    index.set(turn % 4);
    graph.replay().async();
  }
  CHECK(z.to_host() == Ints(4, 3));
  CHECK(fake_driver().graphs_instantiated == before.graphs_instantiated + 2);
  CHECK(fake_driver().graph_objects == before.graph_objects);
}

}  // namespace
}  // namespace safetile::testing
