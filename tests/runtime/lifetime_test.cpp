// Lifetimes on the device under test, whose streams a host stage holds up.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <semaphore>
#include <string_view>
#include <tuple>

#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

std::binary_semaphore opened{0};

/// A driver may wait for the whole device, as when it loads code, so this gate opens by itself in the end.
void hold(const Stream& stream) {
  on_host([] { std::ignore = opened.try_acquire_for(std::chrono::seconds(2)); }).on(stream).async();
}

void open_gate(const Device& device) {
  opened.release();
  device.sync();
  std::ignore = opened.try_acquire();
}

std::vector<Tensor<int, 1>> reuse_memory(const Device& device) {
  std::vector<Tensor<int, 1>> nines;
  for (int i = 0; i < 4; ++i) {
    nines.push_back(full<int>(device, {4}, 9));
    nines.push_back(pinned<int>(device, {4}));
    fill(nines.back(), 9).async();
  }
  return nines;
}

TEST_CASE("work survives a future that is dropped or leaked, and the end of its inputs") {
  const Device device = Device::best();
  const Stream stream(device);
  auto z = zeros<int>(device, {4});
  const auto start = [&] {
    return launch(add, partition(z), full<int>(device, {4}, 1), full<int>(device, {4}, 2)).on(stream).async();
  };
  start().get();
  fill(z, 0).sync();
  hold(stream);
  SECTION("dropped") { start(); }
  SECTION("leaked") { [[maybe_unused]] static const auto* volatile const leaked = new Future<>(start()); }
  const auto nines = reuse_memory(device);
  open_gate(device);
  CHECK(z.to_host() == Ints(4, 3));
}

TEST_CASE("a copy has its source, though that was destroyed and its memory asked for on another stream") {
  const Device device = Device::best();
  const Stream stream(device);
  auto from_device = zeros<int>(device, {4});
  auto from_pinned = zeros<int>(device, {4});
  {
    const auto x = from_host(device, counting(4));
    auto buffer = pinned<int>(device, {4});
    copy(buffer, x).sync();
    hold(stream);
    copy(from_device, x).then(copy(from_pinned, buffer)).on(stream).async();
  }
  const auto nines = reuse_memory(device);
  open_gate(device);
  CHECK(from_device.to_host() == counting(4));
  CHECK(from_pinned.to_host() == counting(4));
  for (const auto& nine : nines) CHECK(nine.to_host() == Ints(4, 9));
}

TEST_CASE("in a forked child each use of a device throws, and dropping its objects is safe") {
  const Device device = Device::best();
  std::optional<Stream> stream(device);
  std::optional x(zeros<int>(device, {4}));
  auto future = launch(increment, partition(*x)).async();
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    int refusals = 0;
    const auto attempt = [&](const auto& use) {
      try {
        use();
      } catch (const DeviceError& error) {
        refusals += std::string_view(error.what()).find("after fork") != std::string_view::npos ? 1 : 0;
      }
    };
    attempt([&] { future.get(); });
    attempt([&] { x->to_host(); });
    attempt([&] { zeros<int>(device, {4}); });
    attempt([&] { fill(*x, 1).sync(); });
    attempt([&] { stream->sync(); });
    attempt([&] { device.sync(); });
    x.reset();
    stream.reset();
    _exit(refusals);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 6);
  CHECK(x->to_host() == Ints(4, 1));
}

}  // namespace
}  // namespace safetile::testing
