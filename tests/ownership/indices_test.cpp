#include <safetile/kernels/write_to_slots.hpp>

#include <algorithm>
#include <random>

#include "tests/ownership/suite.hpp"

namespace safetile::testing {
namespace {

/// -1, but for rows 0, 1, ... of counting numbers at `slots`.
Ints scattered(int rows, int width, const Ints& slots) {
  Ints expected(static_cast<std::size_t>(rows) * width, -1);
  for (int i = 0; i < std::ssize(slots) * width; ++i) expected[slots[i / width] * width + i % width] = i;
  return expected;
}

TEST_CASE("at scatters rows, in tiles of one row or of several", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Ints slots{7, 0, 3, 8, 5};
  for (const int width : {12, 5}) {
    const auto x = from_host(device, counting(5 * width), {5, width});
    const auto scatter_by = [&](const auto& kernel, const auto& indices) {
      return launch(kernel, partition(full<int>(device, {9, width}, -1)).at(indices), x).sync().to_host();
    };
    CHECK(scatter_by(copy_ints<1, 8>, from_host(device, slots)) == scattered(9, width, slots));
    CHECK(scatter_by(copy_ints<4, 8>, from_host(device, Longs(slots.begin(), slots.end()))) ==
          scattered(9, width, slots));
  }
}

TEST_CASE("the Mut of at reads, indexes and counts its own rows alone") {
  ON_EACH_DEVICE(device);
  const Kernel pairs{"pairs", [](Mut<int, 2, dyn> z) {
    const auto rows = load_at<4, 2>(z, {-1, 0}, pad(1000));
    store_at(z, {-1, 0}, rows + reduce_sum<0>(rows));
    scatter(z, {0, 1}, z.at(0, 0) + cast<int>(z.extent(0)), all);
  }};
  auto z = from_host(device, counting(10), {5, 2});
  launch(pairs, partition(z).at(from_host(device, Ints{4, 1, 2}))).sync();
  CHECK(z.to_host() == Ints{0, 1, 2012, 2015, 3008, 3011, 6, 7, 2018, 2021});
}

TEST_CASE("a repeated or outside index writes nothing, in short lists and long ones") {
  ON_EACH_DEVICE(device);
  for (const int count : {2, 512, test::is_cuda(device) ? 1'000'000 : device.name() == "cpu" ? 100'000 : 1100}) {
    CAPTURE(count);
    const int extent = count + count / 2;
    Ints slots = counting(extent);
    std::ranges::shuffle(slots, std::mt19937(count));
    slots.resize(count);
    const auto rows = from_host(device, counting(count));
    auto cache = full<int>(device, {extent}, -1);
    const auto write_with_last = [&](int last) {
      Ints given = slots;
      given.back() = last;
      kernels::write_to_slots(cache, rows, from_host(device, given)).sync();
    };
    CHECK_REFUSED(write_with_last(slots[0]), KernelError, "argument 0", "repeated", "unique");
    CHECK_REFUSED(write_with_last(extent), KernelError, "outside");
    CHECK_REFUSED(write_with_last(-1), KernelError, "outside");
    CHECK(cache.to_host() == Ints(extent, -1));
    write_with_last(slots.back());
    CHECK(cache.to_host() == scattered(extent, 1, slots));
  }
}

TEST_CASE("more indices than rows cannot be unique, and none write nothing") {
  ON_EACH_DEVICE(device);
  auto cache = full<int>(device, {3}, -1);
  const auto write = [&](int count) {
    kernels::write_to_slots(cache, zeros<int>(device, {count}), zeros<int>(device, {count})).sync();
  };
  CHECK_REFUSED(write(700), KernelError, "repeated");
  write(0);
  CHECK(cache.to_host() == Ints(3, -1));
  CHECK_REFUSED(kernels::write_to_slots(cache, cache, zeros<int>(device, {2})).sync(), ShapeError, "write_to_slots",
                "[3]", "[2]");
}

TEST_CASE("a replay writes to the slots that it finds each time") {
  ON_EACH_DEVICE(device);
  auto cache = full<int>(device, {6, 2, 4}, -1);
  const auto rows = from_host(device, counting(16), {2, 2, 4});
  auto slots = zeros<int>(device, {2});
  const Graph graph = capture(kernels::write_to_slots(cache, rows, slots));
  CHECK_REFUSED(graph.replay().sync(), KernelError, "repeated");
  for (const Ints& next : {Ints{5, 1}, Ints{1, 5}}) {
    copy(slots, from_host(device, next)).then(graph.replay()).sync();
    CHECK(cache.to_host() == scattered(6, 8, next));
  }
}

}  // namespace
}  // namespace safetile::testing
