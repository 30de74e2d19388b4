// Another library's streams, graphs and calls, on the fake driver.
#include <safetile/dlpack.hpp>
#include <safetile/unsafe.hpp>

#include <atomic>
#include <stdexcept>
#include <thread>

#include "tests/runtime/gpu/planned_device.hpp"

namespace safetile::testing {
namespace {

using Four = std::array<int, 4>;

/// The fake's device memory is the host's.
View<int, 1> view_of(const Device& device, Four& memory) { return unsafe::borrow(device, memory.data(), {4}); }

TEST_CASE("a launch on a borrowed stream stands between that library's own steps") {
  const Device device = picking_device(false);
  const ForeignStream foreign;
  for (void* const handle : std::array<void*, 2>{foreign.handle(), nullptr}) {
    Four x{};
    Four z{};
    int seen = 0;
    const Stream stream = unsafe::borrow_stream(device, handle);
    CHECK(unsafe::native_handle(stream) == handle);
    ForeignStream::enqueue(handle, [&] { x[2] = 7; });
    launch(pick, partition(view_of(device, z)), view_of(device, x), 2).on(stream).async();
    ForeignStream::enqueue(handle, [&] { seen = z[0]; });
    ForeignStream::finish(handle);
    CHECK(seen == 7);
  }
  CHECK_REFUSED(unsafe::borrow_stream(device, reinterpret_cast<void*>(2)), DeviceError, "per-thread default stream");
}

TEST_CASE("launches on the default stream record no event") {
  const Device device = picking_device(false);
  Four x{};
  Four z{};
  const int before = fake_driver().events_recorded;
  for (int i = 0; i < 10; ++i)
    launch(pick, partition(view_of(device, z)), view_of(device, x), 2)
        .on(unsafe::borrow_stream(device, nullptr))
        .async();
  CHECK(fake_driver().events_recorded == before);
  device.sync();
}

TEST_CASE("a borrowed stream that only its owner waits for reuses its events") {
  const Device device = picking_device(false);
  const ForeignStream foreign;
  Four x{};
  Four z{};
  const int before = fake_driver().events_created;
  for (int i = 0; i < 1000; ++i) {
    launch(pick, partition(view_of(device, z)), view_of(device, x), 2)
        .on(unsafe::borrow_stream(device, foreign.handle()))
        .async();
    ForeignStream::finish(foreign.handle());
  }
  CHECK(fake_driver().events_created - before < 100);
}

TEST_CASE("a borrowed stream may be destroyed with work in flight") {
  const Device device = picking_device(true);
  const int before = fake_driver().misuses;
  auto z = zeros<int>(device, {4});
  auto last = zeros<int>(device, {4});
  const ForeignStream foreign;
  {
    const auto x = from_host(device, counting(4));
    auto scratch = temporary<int>(device, {4});
    auto future = launch(pick, partition(scratch), x, 3)
                      .then(launch(pick, partition(z), scratch, 0))
                      .on(unsafe::borrow_stream(device, foreign.handle()))
                      .async();
    foreign.destroy();
    CHECK_FALSE(future.is_ready());
  }
  launch(pick, partition(last), z, 1).async();
  CHECK(last.to_host() == Ints(4, 3));
  device.sync();
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("a graph outlives the borrowed stream that its host stage was captured with") {
  const Device device = picking_device(false);
  const int before = fake_driver().misuses;
  auto z = zeros<int>(device, {4});
  auto other = zeros<int>(device, {4});
  const ForeignStream foreign;
  Graph graph = capture(on_host([](std::span<int> line) { line[0] = 1; }, partition(z))
                            .on(unsafe::borrow_stream(device, foreign.handle())));
  foreign.destroy();
  graph.rebind(z, other);
  graph.replay().sync();
  CHECK(other.to_host() == Ints{1, 0, 0, 0});
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("DLPack's streams order both ways with no wait on the host") {
  const Device device = picking_device(false);
  const ForeignStream foreign;
  const Stream stream = unsafe::borrow_stream(device, foreign.handle());
  const auto x = from_host(device, counting(4));
  auto z = zeros<int>(device, {4});
  launch(pick, partition(z), x, 3).async();

  DLManagedTensorVersioned* const managed = to_dlpack(z, stream);
  const detail::dlpack::Tensor tensor = detail::Managed(managed).tensor();
  CHECK(static_cast<int>(tensor.device.place) == (vendor().prefix == "cuda" ? 2 : 10));
  auto* const data = static_cast<int*>(tensor.data);
  CHECK(data[1] != 3);
  ForeignStream::enqueue(foreign.handle(), [data] { data[1] *= 10; });
  CHECK(from_dlpack<int, 1>(managed, stream).to_host() == Ints{3, 30, 3, 3});
}

TEST_CASE("on a GPU, adopted memory is given back after its work, with no later call") {
  const Device device = picking_device(false);
  std::atomic<int> seen = -1;
  Four z{};
  const auto x = from_host(device, counting(4));
  std::shared_ptr<int> owner(z.data(), [&](const int* data) { seen = *data; });
  launch(pick, partition(unsafe::adopt(device, std::move(owner), {4})), x, 2).async();
  while (seen < 0) std::this_thread::yield();
  CHECK(seen == 2);
}

TEST_CASE("launches join a graph that another library captures, which keeps their code and scratch") {
  const Device device = picking_device(true);
  const int before = fake_driver().misuses;
  Four x{1, 2, 3, 4};
  Four z{};
  const ForeignStream foreign;
  const Stream stream = unsafe::borrow_stream(device, foreign.handle());
  const int modules = fake_driver().modules;
  foreign.begin_capture();
  {
    const Kernel local = pick;
    auto scratch = temporary<int>(device, {4});
    launch(local, partition(scratch), view_of(device, x), 1)
        .then(launch(local, partition(view_of(device, z)), scratch, 0))
        .on(stream)
        .sync();
  }
  const std::function<void()> replay = foreign.end_capture();
  device.sync();
  CHECK(z == Four{});
  CHECK(fake_driver().modules == modules + 1);
  for (const int value : {20, 30}) {
    x[1] = value;
    replay();
    CHECK(z[3] == value);
  }
  CHECK_NOTHROW(unsafe::check_captured(device));
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("a check that fails in another library's graph is reported once") {
  const Device device = picking_device(true);
  const int before = fake_driver().misuses;
  Four x{};
  Four z{};
  const ForeignStream foreign;
  foreign.begin_capture();
  launch(pick, partition(view_of(device, z)), view_of(device, x), 9)
      .on(unsafe::borrow_stream(device, foreign.handle()))
      .async();
  const std::function<void()> replay = foreign.end_capture();
  CHECK_NOTHROW(unsafe::check_captured(device));
  replay();
  CHECK_REFUSED(unsafe::check_captured(device), KernelError, "kernel 'pick'");
  CHECK_NOTHROW(unsafe::check_captured(device));
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("the trials of a tuning stay out of another library's graph") {
  const Device device = picking_device(false);
  const int before = fake_driver().misuses;
  int runs = 0;
  fake_driver().on_launch = [&](const FakeLaunch& /*launch*/) { return [&] { ++runs; }; };
  auto z = zeros<int>(device, {4});
  const ForeignStream foreign;
  foreign.begin_capture();
  tune("in a capture", std::vector{1, 2}, [&](int value) { return launch(set, partition(z), value); })
      .on(unsafe::borrow_stream(device, foreign.handle()))
      .async();
  const std::function<void()> replay = foreign.end_capture();
  CHECK(std::exchange(runs, 0) >= 2);
  replay();
  CHECK(runs == 1);
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("what cannot be captured is refused, and leaves the capture whole") {
  const Device device = picking_device(false);
  const int before = fake_driver().misuses;
  auto z = zeros<int>(device, {4});
  const auto x = zeros<int>(device, {4});
  const auto elsewhere = zeros<int>(Device::reference(), {4});
  const Graph graph = capture(launch(pick, partition(z), x, 0));
  const ForeignStream foreign;
  const Stream stream = unsafe::borrow_stream(device, foreign.handle());
  foreign.begin_capture();
  CHECK_REFUSED(on_host([](std::span<int> /*z*/) {}, partition(z)).on(stream).async(), DeviceError,
                "a host stage cannot join a graph");
  CHECK_REFUSED(copy(z, elsewhere).on(stream).async(), DeviceError, "a copy cannot join a graph");
  CHECK_REFUSED(graph.replay().on(stream).async(), DeviceError, "run the operation itself");
  CHECK(x.to_host() == Ints(4));
  foreign.end_capture();
  CHECK(fake_driver().misuses == before);
}

TEST_CASE("on a GPU an external call queues its work on the stream that it is given") {
  const Device device = picking_device(false);
  const auto x = from_host(device, counting(4));
  auto y = zeros<int>(device, {4});
  auto z = zeros<int>(device, {4});
  const auto triple = [](void* stream, unsafe::Array<int, 1> array) {
    ForeignStream::enqueue(stream, [array] { array.data[0] *= 3; });
  };
  launch(pick, partition(y), x, 2).on(Stream(device)).async();
  unsafe::external("triple", triple, partition(y)).on(Stream(device)).async();
  launch(pick, partition(z), y, 0).async();
  CHECK(z.to_host() == Ints(4, 6));

  const auto fail = [](void* /*stream*/, unsafe::Array<int, 1> /*array*/) { throw std::runtime_error("no luck"); };
  auto future = unsafe::external("fail", fail, partition(y)).async();
  CHECK_THROWS_WITH(future.get(), "no luck");
  CHECK_THROWS_WITH(y.to_host(), "no luck");
}

TEST_CASE("tensors on two GPUs each get their own work, and a mix-up is refused") {
  const Device first = picking_device(false);
  const Device second = picking_device(false);
  const auto x = from_host(first, counting(4));
  auto y = zeros<int>(first, {4});
  auto z = zeros<int>(second, {4});
  launch(pick, partition(y), x, 3).async();
  launch(pick, partition(z), y.to(second), 0).async();
  CHECK(z.to_host() == Ints(4, 3));
  CHECK_REFUSED(launch(pick, partition(z), x, 0).sync(), DeviceError, "argument 1", "copy it there");
  CHECK_REFUSED(launch(pick, partition(y), x, 0).on(unsafe::borrow_stream(second, nullptr)).sync(), DeviceError,
                "the stream");
  CHECK_REFUSED(unsafe::borrow_stream(first, ForeignStream(3).handle()), DeviceError, "a stream of GPU 3");
  CHECK(std::ranges::count(Device::gpus(), fake_gpu()) == 1);
}

}  // namespace
}  // namespace safetile::testing
