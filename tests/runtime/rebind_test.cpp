#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

const Kernel twice{"twice", [](Mut<int, 2, 2> z, Ref<int, dyn, dyn> x) { z.store(2 * x.load_like(z)); }};

TEST_CASE("rebind carries the views of a tensor along") {
  const Device device = Device::best();
  const auto x = zeros<int>(device, {2, 4});
  auto y = zeros<int>(device, {4});
  const auto flat = x.reshape({8});
  Graph graph = capture(launch(add, partition(y), flat.slice(0, 0, 4), flat.slice(0, 1, 8, 2)));
  graph.rebind(x, from_host(device, counting(8), {2, 4}));
  auto z = y.clone();
  graph.rebind(y, z);
  graph.replay().sync();
  CHECK(z.to_host() == Ints{1, 4, 7, 10});
  CHECK(y.to_host() == Ints(4, 0));
}

TEST_CASE("rebind specialises again for a view that is strided or unaligned") {
  const Device device = Device::best();
  const auto x = zeros<int>(device, {4, 4});
  auto y = zeros<int>(device, {2, 4});
  Graph graph = capture(launch(twice, partition(y), x.slice(0, 1, 3)));
  const auto source = from_host(device, counting(25), {5, 5});
  const auto corner = source.slice(0, 1, 5).slice(1, 1, 5).transpose();
  graph.rebind(x, corner);
  graph.replay().sync();
  CHECK(y.to_host() == Ints{14, 24, 34, 44, 16, 26, 36, 46});
  graph.rebind(corner, x);
  graph.replay().sync();
  CHECK(y.to_host() == Ints(8, 0));
}

TEST_CASE("a replay keeps the tensors that it was made with") {
  auto x = zeros<int>(Device::best(), {4});
  auto y = x.clone();
  Graph graph = capture(launch(increment, partition(x)));
  graph.replay().async();
  auto earlier = graph.replay();
  graph.rebind(x, y);
  graph.replay().then(std::move(earlier)).then(graph.replay()).then(graph.replay()).sync();
  CHECK(x.to_host() == Ints(4, 2));
  CHECK(y.to_host() == Ints(4, 3));
}

TEST_CASE("rebind finds the dependences again, and reaches every kind of step") {
  const Device device = Device::best();
  auto a = zeros<int>(device, {4});
  auto b = a.clone();
  auto c = a.clone();
  auto out = pinned<int>(device, {4});
  const auto negate = [](std::span<int> values) {
    for (int& value : values) value = -value;
  };
  Graph graph = capture(fill(a, 3).then(copy(c, b)).then(on_host(negate, partition(b))).then(copy(out, b)));
  CHECK_THAT(graph.graphviz(), !ContainsAll({"n0 -> n1"}));
  graph.rebind(b, a);
  CHECK_THAT(graph.graphviz(), ContainsAll({"n0 -> n1"}));
  graph.replay().sync();
  CHECK(c.to_host() == Ints(4, 3));
  CHECK(out.to_host() == Ints(4, -3));
  graph.rebind(out, b);
  graph.replay().sync();
  CHECK(b.to_host() == Ints(4, -3));
}

TEST_CASE("a rebind that is refused changes nothing") {
  const Device device = Device::best();
  const auto x = from_host(device, counting(8));
  auto y = zeros<int>(device, {8});
  auto z = y.clone();
  Graph graph = capture(when_all(launch(add, partition(y), x, x), fill(z, 1)));
  const auto constant = y.clone();
  const Gate other;
  CHECK_REFUSED(graph.rebind(x, zeros<int>(device, {9})), ShapeError, "has shape", "capture again");
  CHECK_REFUSED(graph.rebind(x, zeros<int>(other.device(), {8})), DeviceError, "the new one is on gated");
  CHECK_REFUSED(graph.rebind(x, y), OwnershipError, "kernel 'add'", "overlaps", "rebind_test.cpp");
  CHECK_REFUSED(graph.rebind(z, y), OwnershipError, "when_all");
  CHECK_REFUSED(graph.rebind(y, z.slice(0, 0, 1).broadcast_to({8})), OwnershipError, "overlaps itself");
  CHECK_REFUSED(graph.rebind(y, constant), OwnershipError, "is const", "'add' writes");
  CHECK_REFUSED(graph.rebind(constant, y), OwnershipError, "does not use the old tensor");
  CHECK_REFUSED(graph.rebind(x.slice(0, 0, 4), constant.slice(0, 0, 4)), ShapeError, "reaches outside");
  graph.replay().sync();
  CHECK(y.slice(0, 6, 8).to_host() == Ints{12, 14});
}

TEST_CASE("rebind refuses a reshaped view that the new strides cannot express") {
  const auto x = zeros<int>(Device::best(), {2, 2});
  auto y = zeros<int>(x.device(), {4});
  Graph graph = capture(launch(add, partition(y), x.reshape({4}), x.reshape({4})));
  CHECK_REFUSED(graph.rebind(x, x.clone().transpose()), ShapeError, "reshaped", "row-major");
}

}  // namespace
}  // namespace safetile::testing
