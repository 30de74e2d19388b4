#include <tuple>
#include <type_traits>
#include <vector>

#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("the steps of a sequence take effect in order, whatever their streams") {
  const Device device = Device::best();
  auto x = zeros<int>(device, {4});
  auto z = zeros<int>(device, {4});
  fill(x, 2)
      .then(launch(increment, partition(x)).on(Stream(device)))
      .then(launch(add, partition(z), x, x).then(fill(x, 9)))
      .sync();
  CHECK(z.to_host() == Ints(4, 6));
  CHECK(x.to_host() == Ints(4, 9));

  std::vector<Op<>> steps;
  steps.reserve(10);
  for (int i = 0; i < 10; ++i) steps.push_back(launch(increment, partition(z)));
  sequence(std::move(steps)).on(Stream(device)).async().get();
  CHECK(z.to_host() == Ints(4, 16));
}

TEST_CASE("an empty sequence is ready at once") {
  auto pending = sequence({}).async();
  CHECK(pending.is_ready());
  CHECK_NOTHROW(pending.get());
}

TEST_CASE("a sequence hands back the tensors of all its steps, in order") {
  const Device device = Device::best();
  auto lent = zeros<int>(device, {4});
  const auto give = [&](int value) { return launch(set, partition(zeros<int>(device, {4})), value); };
  CHECK(fill(lent, 1).then(give(7)).sync().to_host() == Ints(4, 7));
  const auto [a, b, c] = give(1).then(fill(lent, 2)).then(give(2).then(give(3))).sync();
  CHECK(a.to_host() == Ints(4, 1));
  CHECK(b.to_host() == Ints(4, 2));
  CHECK(c.to_host() == Ints(4, 3));
}

TEST_CASE("if one step is refused none is queued, and the error hands back every tensor") {
  const Device device = Device::best();
  auto z = zeros<int>(device, {4});
  try {
    fill(z, 1)
        .then(launch(set, partition(full<int>(device, {4}, 5)), 6))
        .then(launch(add, partition(z), z, z))
        .then(launch(set, partition(full<int>(device, {4}, 7)), 8))
        .sync();
    FAIL("the sequence ran");
  } catch (const OwnershipError& refusal) {
    CHECK_THAT(refusal.what(), (ContainsAll{"kernel 'add'", "overlaps"}));
    CHECK(refusal.reclaim<int, 1>(0).to_host() == Ints(4, 5));
    CHECK(refusal.reclaim<int, 1>(1).to_host() == Ints(4, 7));
  }
  CHECK(z.to_host() == Ints(4, 0));
}

TEST_CASE("options and streams reach every step") {
  auto z = zeros<int>(Device::reference(), {4});
  const auto both = [&] { return fill(z, 1).then(launch(increment, partition(z))); };
  CHECK_REFUSED(both().with({.stages = -1}).sync(), CompileError, "kernel 'increment'");
  CHECK_REFUSED(both().on(Stream(detail::make_host_device("other", nullptr))).sync(), DeviceError, "fill",
                "the stream is on other");
  CHECK(z.to_host() == Ints(4, 0));
}

TEST_CASE("a sequence reports its first failure, even if no later step depends on it") {
  const Device device = Device::best();
  const auto x = from_host(device, counting(4));
  auto bad = zeros<int>(device, {4});
  auto good = zeros<int>(device, {4});
  CHECK_REFUSED(launch(pick, partition(bad), x, 4).then(fill(good, 3)).sync(), KernelError, "outside argument 1");
  CHECK(good.to_host() == Ints(4, 3));
  fill(bad, 1).sync();
  CHECK(bad.to_host() == Ints(4, 1));
}

TEST_CASE("a fill writes the elements of a view and no others") {
  const Device device = Device::best();
  auto z = zeros<int>(device, {2, 4});
  fill(z.transpose(), 1).then(fill(z.slice(1, 1, 4, 2), 2)).then(fill(z.slice(0, 1, 2).slice(1, 0, 2), 3)).sync();
  fill(z.slice(1, 2, 2), 4).sync();
  CHECK(z.to_host() == Ints{1, 2, 1, 2, 3, 3, 1, 2});
  CHECK_REFUSED(fill(z.broadcast_to({2, 2, 4}), 0).sync(), OwnershipError, "fill", "overlaps itself");

  auto wide = zeros<double>(device, {3});
  auto flags = zeros<bool>(device, {3});
  auto scalar = zeros<float>(device, {});
  fill(wide.slice(0, 0, 3, 2), -0.1).then(fill(flags.slice(0, 0, 3, 2), true)).then(fill(scalar, 2)).sync();
  CHECK(wide.to_host() == std::vector{-0.1, 0.0, -0.1});
  CHECK(flags.to_host() == std::vector{true, false, true});
  CHECK(scalar.to_host() == std::vector{2.0F});
}

TEST_CASE("a temporary never shows what its memory held before") {
  const Device device = Device::best();
  const auto recycled = [&] {
    full<int>(device, {64}, -1).to_host();
    device.sync();
    return temporary<int>(device, {64});
  };
  CHECK(recycled().to_host() == Ints(64, 0));

  auto updated = recycled();
  launch(increment, partition(updated)).on(Stream(device)).sync();
  CHECK(updated.to_host() == Ints(64, 1));

  auto partly_written = recycled();
  fill(partly_written.slice(0, 0, 32), 5).sync();
  CHECK(partly_written.slice(0, 31, 34).to_host() == Ints{5, 0, 0});

  auto overwritten = recycled();
  launch(set, partition(overwritten), 7).sync();
  CHECK(overwritten.to_host() == Ints(64, 7));
}

}  // namespace
}  // namespace safetile::testing
