#include <algorithm>
#include <atomic>
#include <optional>
#include <span>
#include <stdexcept>
#include <thread>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

void running_sum(std::span<int> z, std::span<const int> x, int start) {
  for (std::size_t i = 0; i < z.size(); ++i) z[i] += start += x[i];
}

TEST_CASE("a host stage sees packed elements between kernels, and writes only those of its partition") {
  const Device device = Device::best();
  auto x = from_host(device, counting(4));
  auto z = full<int>(device, {2, 4}, 100);
  launch(increment, partition(x))
      .then(on_host(running_sum, partition(z.slice(1, 0, 4, 2)), x.reshape({2, 2}).transpose(), 10))
      .then(launch(increment, partition(z.reshape({8}))))
      .sync();
  CHECK(z.to_host() == Ints{112, 101, 115, 101, 117, 101, 121, 101});
  CHECK(x.to_host() == Ints{1, 2, 3, 4});
}

TEST_CASE("a host stage hands back what it was given, and takes empty tensors and pinned buffers") {
  const Device device = Device::best();
  auto buffer = pinned<int>(device, {2});
  const auto sizes = [](std::span<int> z, std::span<const int> empty, std::span<int> host) {
    host[1] = z[0] = static_cast<int>(z.size() + empty.size());
  };
  CHECK(
      on_host(sizes, partition(zeros<int>(device, {3})), zeros<int>(device, {0}), partition(buffer)).sync().to_host() ==
      Ints{3, 0, 0});
  CHECK(buffer.to_host() == Ints{0, 3});
}

TEST_CASE("a host stage is refused by the rules of a launch") {
  auto z = zeros<int>(Device::best(), {4});
  const auto far = zeros<int>(detail::make_host_device("other", nullptr), {4});
  CHECK_REFUSED(on_host(running_sum, partition(z), z, 0).sync(), OwnershipError, "on_host at",
                "host_stage_test.cpp:", "argument 0 is written and overlaps argument 1");
  CHECK_REFUSED(on_host(running_sum, partition(z.broadcast_to({2, 4})), z.clone(), 0).sync(), OwnershipError,
                "overlaps itself");
  CHECK_REFUSED(on_host(running_sum, partition(z), far, 0).sync(), DeviceError, "argument 1 is on other");
  CHECK_REFUSED(on_host([] {}).sync(), DeviceError, "add .on(stream)");
  CHECK_REFUSED(on_host(add, partition(z), z, z).sync(), OwnershipError, "overlaps argument 1");
  CHECK_REFUSED(on_host(add, partition(z), z.clone().slice(0, 0, 3), z.clone()).sync(), ShapeError, "kernel 'add'");
}

TEST_CASE("a pipeline with host stages and copies can be compiled ahead") {
  auto z = zeros<int>(Device::best(), {4});
  precompile(on_host(running_sum, partition(z), z.clone(), 1).then(on_host(increment, partition(z))));
  CHECK(z.to_host() == Ints(4, 0));
  CHECK_REFUSED(precompile(copy(z, z)), OwnershipError, "the target overlaps the source");
}

std::atomic<int> calls = 0;
void count_call(std::span<int> /*z*/, std::span<const int> /*x*/) { ++calls; }

TEST_CASE("an exception in a host stage reaches whoever waits, and poisons its output and their dependants") {
  const Device device = Device::best();
  auto bad = zeros<int>(device, {4});
  auto derived = zeros<int>(device, {4});
  auto last = zeros<int>(device, {4});
  calls = 0;
  auto cause = on_host([](std::span<int> /*z*/) { throw std::domain_error("no tour"); }, partition(bad)).async();
  auto dependant = launch(add, partition(derived), bad, bad)
                       .then(on_host(count_call, partition(last), derived))
                       .on(Stream(device))
                       .async();
  CHECK_REFUSED(dependant.get(), std::domain_error, "no tour");
  CHECK_REFUSED(cause.get(), std::domain_error, "no tour");
  CHECK_THROWS_AS(last.to_host(), std::domain_error);
  CHECK(calls == 0);
  fill(bad, 1).sync();
  CHECK(bad.to_host() == Ints(4, 1));
}

TEST_CASE("a host stage is not called on the output of a kernel that failed") {
  const auto x = zeros<int>(Device::best(), {4});
  auto bad = x.clone();
  calls = 0;
  CHECK_THROWS_AS(launch(pick, partition(bad), x, 4).then(on_host(count_call, partition(x.clone()), bad)).sync(),
                  KernelError);
  CHECK(calls == 0);
}

std::optional<Tensor<int, 1>> global;
std::thread::id stage_thread;

TEST_CASE("a host stage runs on another thread, where using a device throws and dropping a tensor is safe") {
  global.emplace(zeros<int>(Device::best(), {4}));
  const auto run = [](auto function) { on_host(function).on(Stream(Device::best())).sync(); };
  CHECK_REFUSED(run([] { global->to_host(); }), DeviceError, "a host stage cannot use or wait for");
  CHECK_REFUSED(run([] { Device::best().sync(); }), DeviceError, "a host stage cannot");
  CHECK_REFUSED(run([] { launch(increment, partition(*global)).sync(); }), DeviceError, "a host stage cannot");
  run([] {
    global.reset();
    stage_thread = std::this_thread::get_id();
  });
  CHECK(stage_thread != std::this_thread::get_id());
}

TEST_CASE("a kernel that is placed on the host gives the same values and errors") {
  const Device device = Device::best();
  const auto x = from_host(device, counting(12));
  auto z = zeros<int>(device, {12});
  on_host(add, partition(z.slice(0, 0, 12, 2)), x.slice(0, 0, 6), x.slice(0, 6, 12))
      .then(launch(increment, partition(z)))
      .sync();
  CHECK(z.to_host() == Ints{7, 1, 9, 1, 11, 1, 13, 1, 15, 1, 17, 1});
  CHECK_REFUSED(on_host(pick, partition(z), x, 12).sync(), KernelError, "kernel 'pick'", "outside argument 1");
  CHECK_THROWS_AS(z.to_host(), KernelError);
  on_host(set, partition(z), 2).sync();
  CHECK(z.to_host() == Ints(12, 2));
}

}  // namespace
}  // namespace safetile::testing
