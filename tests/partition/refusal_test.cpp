#include <string>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

const Device device = Device::reference();

const Kernel two_outputs{"two_outputs", [](Mut<int, 4> a, Mut<int, 2> b) {
  a.store(1);
  b.store(2);
}};
const Kernel count{"count", [](Atomic<int, 1> total) { atomic_add(total, {0}, 1, all); }};

TEST_CASE("a written argument that overlaps another is refused, with the line, and nothing changes") {
  auto x = from_host(device, counting(8));
  const auto launches = stats().launches;
  const std::string line = "refusal_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto overlapping = [&] { launch(add, partition(x), x, x).sync(); };
  CHECK_REFUSED(overlapping(), OwnershipError, "kernel 'add'", line, "argument 0 (Mut<i32, 4>)",
                "overlaps argument 1 (Ref<i32, dyn>)", "clone()");
  CHECK_REFUSED(launch(add, partition(x.slice(0, 0, 4)), x.slice(0, 4, 8), x.slice(0, 3, 7)).async(), OwnershipError,
                "overlaps argument 2");
  CHECK_REFUSED(launch(two_outputs, partition(x.slice(0, 0, 4)), partition(x.slice(0, 3, 5))).sync(), OwnershipError,
                "overlaps argument 1 (Mut<i32, 2>)");
  CHECK(x.to_host() == counting(8));
  CHECK(stats().launches == launches);
}

TEST_CASE("interleaved views of one tensor may be written and read together") {
  auto x = from_host(device, counting(8));
  launch(add, partition(x.slice(0, 0, 8, 2)), x.slice(0, 1, 8, 2), x.slice(0, 1, 8, 2)).sync();
  CHECK(x.to_host() == Ints{2, 1, 6, 3, 10, 5, 14, 7});
}

TEST_CASE("a written argument that overlaps itself is refused") {
  auto one = zeros<int>(device, {1});
  CHECK_REFUSED(launch(set, partition(one.broadcast_to({8})), 1).sync(), OwnershipError, "argument 0",
                "overlaps itself");
}

TEST_CASE("an Atomic may not overlap a Ref") {
  const Kernel peek{"peek", [](Atomic<int, dyn> total, Ref<int, dyn> x) { atomic_add(total, {0}, x.at(0), all); }};
  auto x = zeros<int>(device, {4});
  CHECK_REFUSED(launch(peek, atomic(x), x).grid({1}).sync(), OwnershipError, "Atomic<i32, dyn>", "overlaps argument 1");
}

TEST_CASE("a tensor or stream of another device is refused, naming both") {
  const Device other = detail::make_host_device("other", detail::compile_for_reference);
  auto z = zeros<int>(device, {4});
  const auto x = zeros<int>(device, {4});
  CHECK_REFUSED(launch(add, partition(z), x, x.to(other)).sync(), DeviceError, "argument 2 (Ref<i32, dyn>) is on other",
                "argument 0 (Mut<i32, 4>) is on reference", ".to(device)");
  CHECK_REFUSED(launch(set, partition(z), 1).on(Stream(other)).sync(), DeviceError, "the stream is on other");
}

TEST_CASE("a fixed extent must match, and so must a require") {
  auto pair = zeros<int>(device, {2});
  CHECK_REFUSED(launch(count, atomic(pair)).grid({1}).sync(), ShapeError, "has shape [2]", "axis 0 must be 1",
                "st::dyn");
  const auto three = zeros<int>(device, {3});
  CHECK_REFUSED(launch(add, partition(pair), three, three).sync(), ShapeError, "kernel 'add'", "3 == 2 is false");
}

TEST_CASE("a number that does not fit its Scalar is refused") {
  auto z = zeros<int>(device, {4});
  CHECK_REFUSED(launch(set, partition(z), 1LL << 31).sync(), ShapeError, "argument 1 (Scalar<i32>)", "does not fit");
  CHECK_REFUSED(launch(set, partition(z), 0xFFFFFFFFU).sync(), ShapeError, "does not fit");
  launch(set, partition(z), -(1LL << 31)).sync();
  CHECK(z.to_host() == Ints(4, -2147483647 - 1));
}

TEST_CASE("all Muts must agree on the grid, trailing axes of one tile aside") {
  auto a = zeros<int>(device, {8});
  auto b = zeros<int>(device, {6});
  CHECK_REFUSED(launch(two_outputs, partition(a), partition(b)).sync(), ShapeError, "grid of [2] tiles", "one of [3]");
  CHECK_REFUSED(launch(set, partition(a), 1).grid({3}).sync(), ShapeError, "leave out .grid");

  const Kernel rows{"rows", [](Mut<int, 1, 4> wide, Mut<int, 1> narrow) {
    wide.store(1);
    narrow.store(2);
  }};
  auto matrix = zeros<int>(device, {6, 4});
  launch(rows, partition(matrix), partition(b)).sync();
  CHECK(b.to_host() == Ints(6, 2));
}

TEST_CASE("with no Mut the launch gives the grid") {
  auto total = zeros<int>(device, {1});
  CHECK_REFUSED(launch(count, atomic(total)).sync(), ShapeError, "add .grid");
  CHECK_REFUSED(launch(count, atomic(total)).grid({-1}).sync(), ShapeError, "kernel 'count'", "negative");
  CHECK_REFUSED(launch(count, atomic(total)).grid({1LL << 40, 1LL << 40}).sync(), ShapeError, "2^62");
  CHECK_REFUSED(launch(count, atomic(total)).grid({1, 1, 1, 1, 1, 1, 1}).sync(), ShapeError, "more than 6 axes");
  launch(count, atomic(total)).grid({3, 5}).sync();
  launch(count, atomic(total)).grid({3, 0}).sync();
  CHECK(total.to_host() == Ints{15});
}

TEST_CASE("cyclic and permuted partitions change which program owns an element") {
  const Kernel owner{"owner", [](Mut<int, 1, 2> z) { z.store(cast<int>(10 * program_id(0) + program_id(1))); }};
  auto z = zeros<int>(device, {2, 5});
  launch(owner, partition(z)).sync();
  CHECK(z.to_host() == Ints{0, 0, 1, 1, 2, 10, 10, 11, 11, 12});
  launch(owner, partition(z).cyclic(1)).sync();
  CHECK(z.to_host() == Ints{0, 1, 2, 0, 1, 10, 11, 12, 10, 11});
  launch(owner, partition(z).permuted({1, 0})).sync();
  CHECK(z.to_host() == Ints{0, 0, 10, 10, 20, 1, 1, 11, 11, 21});

  CHECK_REFUSED(launch(owner, partition(z).cyclic(2)).sync(), ShapeError, "an axis below 2");
  CHECK_REFUSED(launch(owner, partition(z).permuted({1, 1})).sync(), ShapeError, "not a permutation");
  CHECK_REFUSED(launch(owner, partition(z).permuted({0, 256})).sync(), ShapeError, "not a permutation");
}

TEST_CASE("given tensors come back in the result, in order") {
  auto [a, b] = launch(two_outputs, partition(zeros<int>(device, {4})), partition(zeros<int>(device, {2}))).sync();
  CHECK(a.to_host() == Ints(4, 1));
  CHECK(b.to_host() == Ints(2, 2));
  const Tensor<int, 1> only = launch(two_outputs, partition(a), partition(std::move(b))).async().get();
  CHECK(only.size() == 2);
}

TEST_CASE("a refused launch hands a given tensor back in its error, once") {
  auto z = from_host(device, counting(4));
  const auto alias = z.view();
  try {
    launch(add, partition(std::move(z)), alias, alias).sync();
    FAIL("the launch was not refused");
  } catch (const OwnershipError& error) {
    CHECK_REFUSED((error.reclaim<float, 1>()), OwnershipError, "has type i32 and rank 1");
    CHECK(error.reclaim<int, 1>().to_host() == counting(4));
    CHECK_REFUSED((error.reclaim<int, 1>()), OwnershipError, "holds no tensor 0");
  }
}

// NOLINTBEGIN(bugprone-use-after-move): that is the mistake under test.
TEST_CASE("what has been moved from throws") {
  auto z = zeros<int>(device, {4});
  auto op = launch(set, partition(std::move(z)), 1);
  CHECK_REFUSED(launch(set, partition(z), 1).sync(), OwnershipError, "kernel 'set'", "argument 0", "moved from");
  CHECK_REFUSED(z.to_host(), OwnershipError, "moved from");
  CHECK_REFUSED(z.slice(0, 0, 1), OwnershipError, "moved from");

  auto future = std::move(op).async();
  CHECK_REFUSED(std::move(op).sync(), OwnershipError, "has been run");
  z = future.get();
  CHECK_REFUSED(future.get(), OwnershipError, "has given its result");
  CHECK(z.to_host() == Ints(4, 1));
}
// NOLINTEND(bugprone-use-after-move)

}  // namespace
}  // namespace safetile::testing
