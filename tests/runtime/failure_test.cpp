#include <memory>
#include <string>

#include "tests/runtime/gate.hpp"
#include "tests/support/captured_stderr.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a failure poisons what the step wrote, until it is overwritten") {
  const Device device = Device::best();
  const auto x = from_host(device, counting(4));
  auto z = zeros<int>(device, {8});
  const auto half = z.slice(0, 0, 4);
  CHECK_REFUSED(launch(pick, partition(half), x, 4).sync(), KernelError, "kernel 'pick'",
                "host.hpp:", "outside argument 1");
  CHECK_REFUSED(z.to_host(), KernelError, "poisoned until it is overwritten", "kernel 'pick'");
  CHECK_REFUSED(half.clone().to_host(), KernelError, "poisoned");
  CHECK(z.slice(0, 4, 8).to_host() == Ints(4, 0));
  CHECK(x.to_host() == counting(4));

  CHECK_REFUSED(launch(increment, partition(half)).sync(), KernelError, "skipped", "kernel 'pick'");
  launch(pick, partition(z), x, 3).sync();
  CHECK(z.to_host() == Ints(8, 3));
}

TEST_CASE("a store that may leave old elements does not cure poison") {
  const Kernel masked{"masked", [](Mut<int, 4> z) { z.store(1, mask(iota<4>() < 2)); }};
  const Kernel half{"half", [](Mut<int, 4> z) { store_tile(z, {0}, Tile<int, 2>(1)); }};
  const Kernel maybe{"maybe", [](Mut<int, 4> z) { if_(z.index(0) > 0, [&] { z.store(1); }); }};
  auto z = zeros<int>(Device::reference(), {4});
  CHECK_THROWS_AS(launch(pick, partition(z), z.clone(), -1).sync(), KernelError);
  CHECK_THROWS_AS(launch(masked, partition(z)).sync(), KernelError);
  CHECK_THROWS_AS(launch(half, partition(z)).sync(), KernelError);
  CHECK_THROWS_AS(launch(maybe, partition(z)).sync(), KernelError);
  launch(set, partition(z.slice(0, 0, 2)), 1).sync();
  CHECK_THROWS_AS(z.to_host(), KernelError);
}

TEST_CASE("a failure reaches dependants that were queued before it happened, and no others") {
  const Device device = Device::best();
  const auto x = from_host(device, counting(4));
  auto bad = zeros<int>(device, {4});
  auto derived = zeros<int>(device, {4});
  auto unrelated = zeros<int>(device, {4});
  launch(pick, partition(bad), x, 4).async();
  auto dependant = launch(add, partition(derived), bad, x).on(Stream(device)).async();
  launch(add, partition(unrelated), x, x).async();
  launch(set, partition(bad), 5).async();
  CHECK_REFUSED(dependant.get(), KernelError, "skipped", "kernel 'pick'");
  CHECK_THROWS_AS(derived.to_host(), KernelError);
  CHECK(unrelated.to_host() == Ints{0, 2, 4, 6});
  CHECK(bad.to_host() == Ints(4, 5));
}

TEST_CASE("on a host device a dependant of failed work does not run") {
  const auto runs = std::make_shared<std::atomic<int>>(0);
  const Device device = detail::make_host_device("broken", [runs](const auto& /*traced*/, const auto& /*facts*/) {
    return [runs](const auto& /*invocation*/) -> detail::ir::Fault {
      ++*runs;
      throw std::logic_error("broken");
    };
  });
  auto z = zeros<int>(device, {4});
  for (int i = 0; i < 10; ++i) launch(increment, partition(z)).async();
  CHECK_REFUSED(z.to_host(), std::logic_error, "broken");
  CHECK(*runs == 1);
}

TEST_CASE("an error is printed if nobody collects it, and only then") {
  const Device device = Device::best();
  const auto x = zeros<int>(device, {4});
  const auto fail = [&] { return launch(pick, partition(zeros<int>(device, {4})), x, 4).async(); };
  CHECK_THAT(stderr_of([&] {
    fail();
    device.sync();
  }),
             (ContainsAll{"never collected", "kernel 'pick'"}));
  CHECK(stderr_of([&] { CHECK_THROWS_AS(fail().get(), KernelError); }).empty());
}

TEST_CASE("an operation that is never run warns, and does nothing") {
  auto z = zeros<int>(Device::reference(), {4});
  CHECK_THAT(stderr_of([&] { const auto op = launch(set, partition(z), 1); }),
             (ContainsAll{"kernel 'set'", "never run", ".sync()"}));
  CHECK(z.to_host() == Ints(4, 0));
  CHECK(stderr_of([&] { launch(set, partition(z), 1).with({}).sync(); }).empty());
}

}  // namespace
}  // namespace safetile::testing
