#include <atomic>
#include <chrono>
#include <latch>
#include <thread>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

using namespace std::chrono_literals;

/// A reference device that calls `before` in each compile.
Device device_that(const std::function<void()>& before) {
  return detail::make_host_device("watched", [before](const auto& traced, const auto& facts) {
    before();
    return detail::compile_for_reference(traced, facts);
  });
}

TEST_CASE("precompile compiles each binary once, and runs nothing") {
  const Kernel fresh = increment;
  auto z = zeros<int>(Device::best(), {8});
  const auto once = [&] { return launch(fresh, partition(z)); };
  const auto other = [&] { return launch(fresh, partition(z.slice(0, 1, 5))); };
  const Stats before = stats();
  precompile(once().then(once()).then(other()), once());
  precompile();
  CHECK(stats().compiles == before.compiles + 2);
  CHECK(stats().launches == before.launches);
  once().then(other()).sync();
  CHECK(stats().compiles == before.compiles + 2);
  CHECK(z.to_host() == Ints{1, 2, 2, 2, 2, 1, 1, 1});
}

TEST_CASE("the steps of a sequence are precompiled in parallel") {
  if (std::thread::hardware_concurrency() < 2) SKIP("there is one core");
  std::atomic<int> started = 0;
  std::atomic<int> met = 0;
  const Device device = device_that([&] {
    ++started;
    for (int i = 0; i < 10'000 && started < 2; ++i) std::this_thread::sleep_for(1ms);
    met += started == 2 ? 1 : 0;
  });
  auto z = zeros<int>(device, {4});
  precompile(launch(set, partition(z), 1).then(launch(increment, partition(z))));
  CHECK(met == 2);
}

TEST_CASE("precompile throws what a launch would") {
  auto z = zeros<int>(Device::best(), {4});
  CHECK_REFUSED(precompile(launch(add, partition(z), z, z)), OwnershipError, "kernel 'add'");
  auto broken = zeros<int>(device_that([] { throw CompileError("no room"); }), {4});
  CHECK_REFUSED(precompile(launch(set, partition(z), 1), launch(set, partition(broken), 1)), CompileError, "no room");
}

TEST_CASE("a failed compile reaches each waiter with its own tensor, and is tried again later") {
  constexpr int count = 4;
  std::atomic<bool> fails = true;
  std::latch launching(count);
  const Device device = device_that([&] {
    launching.wait();
    std::this_thread::sleep_for(20ms);
    if (fails) throw CompileError("no room");
  });
  Ints reclaimed(count, -1);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < count; ++i) {
      threads.emplace_back([&, i] {
        auto operation = launch(increment, partition(full<int>(device, {4}, i)));
        launching.count_down();
        try {
          std::move(operation).sync();
        } catch (const CompileError& error) {
          reclaimed[i] = error.reclaim<int, 1>().to_host()[0];
        }
      });
    }
  }
  CHECK(reclaimed == counting(count));
  fails = false;
  CHECK(launch(increment, partition(zeros<int>(device, {1}))).sync().to_host() == Ints{1});
}

}  // namespace
}  // namespace safetile::testing
