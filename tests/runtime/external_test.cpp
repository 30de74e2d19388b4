#include <safetile/unsafe.hpp>

#include <stdexcept>

#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

using Line = unsafe::Array<int, 1>;
using ConstLine = unsafe::Array<const int, 1>;

void scale(void* /*stream*/, Line z, ConstLine x, int factor) {
  for (int i = 0; i < z.size; ++i) z.data[i * z.strides[0]] = factor * x.data[i * x.strides[0]];
}

TEST_CASE("an external call is ordered by what it declares, across streams") {
  Gate gate;
  const Stream held(gate.device());
  auto x = zeros<int>(gate.device(), {4});
  auto z = zeros<int>(gate.device(), {8});
  gate.hold(held);
  launch(set, partition(x), 2).on(held).async();
  auto call = unsafe::external("scale", scale, partition(z.slice(0, 0, 8, 2)), x, 5).async();
  launch(set, partition(x), 9).on(Stream(gate.device())).async();
  CHECK_FALSE(call.is_ready());
  gate.open();
  CHECK(z.to_host() == Ints{10, 0, 10, 0, 10, 0, 10, 0});
}

TEST_CASE("an external call runs at each replay of a graph, and follows a rebind") {
  const Device device = Device::reference();
  auto x = zeros<int>(device, {4});
  auto other = full<int>(device, {4}, 10);
  auto z = zeros<int>(device, {4});
  Graph graph = capture(launch(increment, partition(x))
                            .then(unsafe::external("scale", scale, partition(z), x, 3))
                            .then(launch(increment, partition(z))));
  graph.replay().then(graph.replay()).sync();
  CHECK(z.to_host() == Ints(4, 7));
  graph.rebind(x, other);
  graph.replay().sync();
  CHECK(z.to_host() == Ints(4, 34));
  CHECK_THAT(graph.graphviz(), Catch::Matchers::ContainsSubstring("scale"));
}

TEST_CASE("a call with no tensor is replayed on the device of the stream that it was captured with") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  int calls = 0;
  const auto barrier = [&](void* /*stream*/) { ++calls; };
  const Graph graph =
      capture(launch(increment, partition(x)).then(unsafe::external("barrier", barrier)).then(on_host([] {
  })).on(Stream(gate.device())));
  gate.hold();
  auto replay = graph.replay().async();
  CHECK(calls == 0);
  gate.open();
  replay.get();
  capture(graph.replay()).replay().sync();
  CHECK(calls == 2);
  CHECK(x.to_host() == Ints(4, 2));
}

TEST_CASE("an external call is refused as a launch is, and hands back what it was given") {
  const Device device = Device::reference();
  const Gate other;
  auto z = full<int>(device, {4}, 1);
  CHECK_REFUSED(unsafe::external("scale", scale, partition(z), z, 2).sync(), OwnershipError, "external call 'scale'",
                "external_test.cpp", "argument 0 is written and overlaps argument 1");
  try {
    static_cast<void>(
        unsafe::external("scale", scale, partition(std::move(z)), zeros<int>(other.device(), {4}), 2).sync());
    FAIL("it ran");
  } catch (const DeviceError& refusal) {
    CHECK_THAT(refusal.what(), ContainsAll({"on gated", "on reference"}));
    CHECK(refusal.reclaim<int, 1>().to_host() == Ints(4, 1));
  }
}

TEST_CASE("what an external call throws poisons its output, until one overwrites it") {
  const Device device = Device::reference();
  auto z = zeros<int>(device, {4});
  const auto x = from_host(device, counting(4));
  const auto fail = [](void* /*stream*/, Line /*z*/) { throw std::runtime_error("no luck"); };
  CHECK_THROWS_WITH(unsafe::external("fail", fail, partition(z)).sync(), "no luck");
  CHECK_THROWS_WITH(unsafe::external("scale", scale, partition(z), x, 2).sync(), "no luck");
  unsafe::external("scale", scale, unsafe::overwritten(partition(z)), x, 2).sync();
  CHECK(z.to_host() == Ints{0, 2, 4, 6});
}

TEST_CASE("an external call cannot use a device") {
  auto z = zeros<int>(Device::reference(), {4});
  const auto wait = [](void* /*stream*/, Line /*z*/) { Device::reference().sync(); };
  CHECK_REFUSED(unsafe::external("wait", wait, partition(z)).sync(), DeviceError, "external call");
}

TEST_CASE("fusion keeps external calls in their order, though they share no tensor") {
  const Device device = Device::reference();
  std::vector<std::string> order;
  const auto note = [&](void* /*stream*/, ConstLine /*x*/, const char* name) { order.emplace_back(name); };
  auto x = zeros<int>(device, {4});
  auto y = zeros<int>(device, {4});
  const auto unrelated = zeros<int>(device, {4});
  fuse(launch(set, partition(x), 1)
           .then(unsafe::external("first", note, x, "first"))
           .then(unsafe::external("second", note, unrelated, "second"))
           .then(launch(add, partition(y), x, x)))
      .sync();
  CHECK(order == std::vector<std::string>{"first", "second"});
  CHECK(y.to_host() == Ints(4, 2));
}

TEST_CASE("a device that is no GPU has no stream to borrow") {
  CHECK(unsafe::native_handle(Stream(Device::reference())) == nullptr);
  CHECK_REFUSED(unsafe::borrow_stream(Device::reference(), nullptr), DeviceError, "reference is no GPU");
}

}  // namespace
}  // namespace safetile::testing
