#include <catch2/generators/catch_generators.hpp>

#include <utility>

#include "tests/runtime/gpu/planned_device.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a replay is one launch of a driver's graph, and a Param or a rebind updates only its own nodes") {
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  auto a = x.clone();
  auto b = x.clone();
  auto c = x.clone();
  Param<std::int64_t> index(1);
  Graph graph = capture(launch(pick, partition(a), x, index).then(launch(pick, partition(b), a, 0)));
  graph.replay().async();
  const FakeDriver before = fake_driver();
  graph.replay().async();
  CHECK(fake_driver().graphs_launched == before.graphs_launched + 1);
  CHECK(fake_driver().nodes_updated == before.nodes_updated);

  auto earlier = graph.replay();
  index.set(2);
  graph.rebind(b, c);
  graph.replay().async();
  CHECK(fake_driver().nodes_updated == before.nodes_updated + 2);
  CHECK(b.to_host() == Ints(4, 1));
  index.set(3);
  std::move(earlier).async();
  CHECK(c.to_host() == Ints(4, 2));
  CHECK(b.to_host() == Ints(4, 3));
  CHECK(fake_driver().graphs_instantiated == before.graphs_instantiated);
}

TEST_CASE("pinned transfers are nodes of the one driver's graph, which a rebind updates or else builds again") {
  const Device device = picking_device(false);
  const bool updates_copies = GENERATE(true, false);
  auto input = pinned<int>(device, {4});
  auto first = pinned<int>(device, {4});
  auto second = pinned<int>(device, {4});
  auto x = zeros<int>(device, {4});
  auto z = x.clone();
  input.write([](std::span<int> values) { std::iota(values.begin(), values.end(), 10); });
  const Param<std::int64_t> index(2);
  Graph graph = capture(copy(x, input).then(launch(pick, partition(z), x, index)).then(copy(first, z)));
  CHECK(fake_driver().edges == Edges{{0, 1, false}, {1, 2, false}});
  const FakeDriver before = fake_driver();
  const Stats counted = stats();
  graph.replay().async();
  CHECK(fake_driver().graphs_launched == before.graphs_launched + 1);
  CHECK(fake_driver().copies == before.copies);
  CHECK(stats().transfers == counted.transfers + 2);
  CHECK(stats().launches == counted.launches + 1);

  fake_driver().updates_copies = updates_copies;
  graph.rebind(first, second);
  graph.replay().async();
  fake_driver().updates_copies = true;
  CHECK(fake_driver().graphs_instantiated ==
        before.graphs_instantiated + (updates_copies && vendor().updates_copies ? 0 : 1));
  CHECK(first.to_host() == Ints(4, 12));
  CHECK(second.to_host() == Ints(4, 12));
}

TEST_CASE("on a GPU a launch that declines poisons nothing, alone or in a replay") {
  gpu::LaunchPlan plan;
  plan.parameters = {{Kind::scalar, 2}, {Kind::fault_flag}};
  fake_driver().on_launch = [](const FakeLaunch& launch) {
    return [position = parameter<std::int64_t>(launch, 0), flag = parameter<unsigned*>(launch, 1)] {
      if (position > 0) *flag = ir::declining_check;
    };
  };
  imitate_fault_collector();
  auto z = from_host(device_with(plan), counting(4));
  const auto set_from = [&](int position) { return launch(set, partition(z).window(0, position, 4), 0); };
  CHECK_REFUSED(set_from(1).sync(), KernelError, "the window of argument 0");
  CHECK_REFUSED(capture(set_from(0).then(set_from(1))).replay().sync(), KernelError, "the window of argument 0");
  CHECK(z.to_host() == counting(4));
}

TEST_CASE("a rebind that changes the edges builds another driver's graph") {
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  const auto y = x.clone();
  auto a = x.clone();
  auto b = x.clone();
  Graph graph = capture(launch(pick, partition(a), x, 3).then(launch(pick, partition(b), y, 0)));
  CHECK(fake_driver().edges.empty());
  graph.rebind(y, a);
  CHECK(fake_driver().edges == Edges{{0, 1, false}});
  graph.replay().async();
  CHECK(b.to_host() == Ints(4, 3));
}

TEST_CASE("a driver's graph and its code last until its replays end, and no longer") {
  const Device device = picking_device(false);
  auto y = zeros<int>(device, {4});
  device.sync();
  const FakeDriver before = fake_driver();
  {
    const Kernel local = pick;
    capture(launch(local, partition(y), from_host(device, counting(4)), 2)).replay().async();
  }
  CHECK(fake_driver().graph_objects == before.graph_objects + 2);
  CHECK(fake_driver().modules == before.modules + 1);
  CHECK(y.to_host() == Ints(4, 2));
  device.sync();
  CHECK(fake_driver().graph_objects == before.graph_objects);
  CHECK(fake_driver().modules == before.modules);
}

TEST_CASE("a fault in a driver's graph goes to its own replay, and names its own kernel") {
  const Device device = picking_device(true);
  imitate_fault_collector();
  const Kernel second{"second", [](Mut<int, 4> z, Ref<int, dyn> x, Index index) { z.store(x.at(index)); }};
  const auto x = from_host(device, counting(4));
  auto a = x.clone();
  auto b = x.clone();
  Param<std::int64_t> index(4);
  const Graph graph = capture(launch(pick, partition(a), x, 1).then(launch(second, partition(b), a, index)));
  auto failing = graph.replay().async();
  index.set(0);
  graph.replay().on(Stream(device)).sync();
  CHECK_REFUSED(failing.get(), KernelError, "kernel 'second'", "outside argument 1");
  CHECK(b.to_host() == Ints(4, 1));
}

}  // namespace
}  // namespace safetile::testing
