// A launch leaves out the checks that the one before it passed. Each test changes one thing between the two.
#include <safetile/unsafe.hpp>

#include <thread>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

const Kernel set_positive{"set_positive", [](Mut<int, 4> z, Scalar<std::int8_t> value) {
  require(value >= 0, "the value must not be negative");
  z.store(1);
}};

TEST_CASE("a repeated launch uses, orders and does not keep the tensors that it is given") {
  const Device device = Device::best();
  const Stream stream(device);
  std::weak_ptr<detail::Storage> last;
  for (int i = 0; i < 20; ++i) {
    const auto x = full<int>(device, {8}, i);
    auto z = zeros<int>(device, {8});
    launch(add, partition(z), x, x).on(stream).async();
    CHECK(z.to_host() == Ints(8, 2 * i));
    last = detail::Access::data(z).storage;
  }
  CHECK(last.expired());
}

TEST_CASE("a repeated launch is refused each time that its views overlap") {
  auto t = from_host(Device::best(), counting(24));
  const auto add_from = [&](int begin) {
    launch(add, partition(t.slice(0, 0, 8)), t.slice(0, begin, begin + 8), t.slice(0, 16, 24)).sync();
  };
  add_from(8);
  CHECK_REFUSED(add_from(4), OwnershipError, "overlaps argument 1");
  CHECK_REFUSED(add_from(4), OwnershipError, "overlaps argument 1");
  add_from(12);
  CHECK(t.to_host()[0] == 28);
}

TEST_CASE("a repeated launch checks its numbers again") {
  auto z = zeros<int>(Device::best(), {4});
  const auto run = [&](const auto& value) { launch(set_positive, partition(z), value).sync(); };
  run(1);
  CHECK_REFUSED(run(257), ShapeError, "does not fit");
  run(1);
  CHECK_REFUSED(run(-1), ShapeError, "must not be negative");
  CHECK_REFUSED(run(-1), ShapeError, "must not be negative");
  Param<std::int8_t> value(1);
  run(value);
  value.set(-1);
  CHECK_REFUSED(run(value), ShapeError, "must not be negative");
}

TEST_CASE("a repeated launch checks its settings, partitions, owners and devices again") {
  auto z = zeros<int>(Device::reference(), {8});
  const Device other = detail::simulator_device("sm_80");
  const auto x = z.clone();
  const auto after_a_good_one = [&](auto output, const auto& input) {
    launch(add, partition(z), x, x).sync();
    return launch(add, std::move(output), x, input);
  };
  CHECK_REFUSED(after_a_good_one(partition(z), x).with({.warps = 3}).sync(), CompileError, "warps is 3");
  CHECK_REFUSED(after_a_good_one(partition(z), x).grid({3}).sync(), ShapeError, "leave out .grid");
  CHECK_REFUSED(after_a_good_one(partition(z), x).on(Stream(other)).sync(), DeviceError, "the stream");
  CHECK_REFUSED(after_a_good_one(partition(z).cyclic(1), x).sync(), ShapeError, "an axis that it lacks");
  CHECK_REFUSED(after_a_good_one(partition(z), x.to(other)).sync(), DeviceError, "argument 2");
  auto moved = x.clone();
  detail::Access::data(moved).storage.reset();
  CHECK_REFUSED(after_a_good_one(partition(z), moved).sync(), OwnershipError, "moved from");
}

TEST_CASE("a repeated launch gets another binary for another alignment, or for its checks") {
  const Kernel local = pick;
  auto z = zeros<int>(Device::reference(), {4});
  const auto x = from_host(Device::reference(), counting(12));
  const auto from = [&](int begin) { return launch(local, partition(z), x.slice(0, begin, begin + 4), 0); };
  unsafe::without_checks(from(0)).sync();
  const std::int64_t before = stats().compiles;
  from(0).sync();
  from(4).sync();
  CHECK(stats().compiles == before + 1);
  from(5).sync();
  CHECK(stats().compiles == before + 2);
  CHECK(z.to_host() == Ints(4, 5));
}

TEST_CASE("a repeated launch follows every extent and stride") {
  const Kernel copy{"copy", [](Mut<int, 2, 2> z, Ref<int, dyn, dyn> x) { z.store(x.load_like(z)); }};
  const auto x = from_host(Device::best(), counting(8));
  auto z = zeros<int>(Device::best(), {2, 2});
  const auto columns = [&](int end, int step) {
    launch(copy, partition(z), x.reshape({2, 4}).slice(1, 0, end, step)).sync();
    return z.to_host();
  };
  CHECK(columns(2, 1) == Ints{0, 1, 4, 5});
  CHECK(columns(4, 2) == Ints{0, 2, 4, 6});
  CHECK_REFUSED(columns(2, 2), ShapeError, "as long as argument 0 on axis 1");
}

TEST_CASE("launches of one shape keep their own arguments, in a sequence and across threads") {
  const auto count_up = [](Ints& result, int start) {
    auto a = full<int>(Device::best(), {4}, start);
    auto b = a.clone();
    for (int i = 0; i < 200; ++i) launch(increment, partition(a)).then(launch(increment, partition(b))).async();
    result = {a.to_host()[0], b.to_host()[0]};
  };
  Ints first;
  Ints second;
  std::thread other([&] { count_up(second, 1000); });
  count_up(first, 0);
  other.join();
  CHECK(first == Ints{200, 200});
  CHECK(second == Ints{1200, 1200});
}

}  // namespace
}  // namespace safetile::testing
