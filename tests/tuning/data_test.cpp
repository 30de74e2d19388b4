// Whichever config wins, the tensors end as one run of it leaves them.
#include <catch2/generators/catch_generators_range.hpp>
#include <safetile/unsafe.hpp>

#include <span>

#include "tests/runtime/gate.hpp"
#include "tests/support/captured_stderr.hpp"
#include "tests/support/devices.hpp"
#include "tests/tuning/bench.hpp"

namespace safetile::testing {
namespace {

const std::vector<Options> schedules{{.warps = 1}, {.warps = 2}};
const Kernel count{"count", [](Atomic<int, 1> total) { atomic_add(total, {0}, 1, all); }};

TEST_CASE_METHOD(FreshResults, "an atomic sum is right on the call that tunes it", "[sanitize]") {
  ON_EACH_DEVICE(device);
  auto total = zeros<int>(device, {1});
  const auto make = [&](Options options) { return launch(count, atomic(total)).with(options); };
  CHECK(Bench::launches_of([&] { tune("count", schedules, make).grid({120}).sync(); }) > 1);
  CHECK(total.to_host() == Ints{120});
}

TEST_CASE_METHOD(FreshResults, "views of one tensor, and steps through a temporary, are run once", "[sanitize]") {
  ON_EACH_DEVICE(device);
  auto x = from_host(device, counting(11));
  auto between = temporary<int>(device, {4});
  const auto odd = x.slice(0, 3, 11, 2);
  const auto even = x.slice(0, 2, 10, 2);
  tune("views", schedules, [&](Options options) {
    return launch(increment, partition(between))
        .then(launch(add, partition(odd), even, between))
        .then(launch(increment, partition(x.slice(0, 1, 5))))
        .with(options);
  }).sync();
  CHECK(x.to_host() == Ints{0, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10});
  CHECK(between.to_host() == Ints(4, 1));
}

TEST_CASE_METHOD(FreshResults, "a temporary is still scratch to the graph that captures a tuned operation") {
  auto between = temporary<int>(Device::best(), {4});
  const Graph graph = capture(
      tune("scratch", schedules, [&](Options options) { return launch(increment, partition(between)).with(options); }));
  graph.replay().then(graph.replay()).sync();
  CHECK(between.to_host() == Ints(4, 1));
}

TEST_CASE_METHOD(FreshResults, "a tensor that is given away comes back, with or without trials") {
  const auto incremented = [](Tensor<int, 1> tensor, Options options) {
    return launch(increment, partition(std::move(tensor))).with(options);
  };
  auto z = zeros<int>(Device::best(), {4});
  for (int call = 0; call < 2; ++call) {
    auto operation = tune("given", schedules, [&](Options options) {
      CHECK(z.size() == 4);
      return launch(increment, partition(std::move(z))).with(options);
    });
    CHECK_FALSE(detail::Access::data(z).storage);
    z = std::move(operation).sync();
    z = tune("passed on", schedules, [&](Options options) { return incremented(std::move(z), options); }).sync();
  }
  CHECK(z.to_host() == Ints(4, 4));
  try {
    tune("refused", {3, 5}, [&](int warps) { return incremented(std::move(z), {.warps = warps}); }).sync();
    FAIL("it ran");
  } catch (const CompileError& error) {
    CHECK(error.reclaim<int, 1>().to_host() == Ints(4, 4));
  }
}

TEST_CASE_METHOD(FreshResults, "trials are ordered after the work in flight on their tensors") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  auto z = x.clone();
  const Stream stream(gate.device());
  gate.hold(stream);
  launch(set, partition(x), 2).then(launch(set, partition(z), 10)).on(stream).async();
  auto tuned = std::async([&] {
    tune("busy", schedules, [&](Options options) {
      return launch(increment, partition(z)).then(launch(add, partition(x), z, z)).with(options);
    }).async();
  });
  gate.open();
  tuned.get();
  CHECK(x.to_host() == Ints(4, 22));
}

int stage_calls = 0;

TEST_CASE_METHOD(Bench, "the function of a host stage is left out of trials") {
  const auto note = [](std::span<const int> /*values*/) { ++stage_calls; };
  tune("staged", {5, 3}, [&](int cost) { return launch(spend, partition(z), cost).then(on_host(note, z)); }).sync();
  CHECK(stage_calls == 1);
  CHECK(z.to_host() == Ints(4, 3));
}

TEST_CASE_METHOD(Bench, "a poisoned output does not stop trials that overwrite it") {
  CHECK_THROWS_AS(launch(pick, partition(z), z.clone(), 9).sync(), KernelError);
  CHECK(pick_from({5, 3}) == 3);
}

TEST_CASE_METHOD(Bench, "there are no trials on memory whose end is unknown") {
  const Kernel bump{"bump", [](unsafe::Pointer<int> total, Scalar<int> step) { atomic_add(total, {0}, step, all); }};
  int total = 0;
  const auto make = [&](int step) { return launch(bump, unsafe::pointer(device(), &total), step).grid({1}); };
  CHECK_THAT(stderr_of([&] { tune("raw", {5, 3}, make).sync(); }),
             ContainsAll({"tune 'raw' runs no trials", "bare address"}));
  CHECK(total == 5);
}

}  // namespace
}  // namespace safetile::testing
