#include <safetile/kernels/append_to_cache.hpp>

#include <algorithm>

#include "tests/ownership/suite.hpp"

namespace safetile::testing {
namespace {

/// -1, but for 0, 1, ... from `position` on.
Ints appended(int extent, int position, int length) {
  Ints expected(extent, -1);
  std::ranges::copy(counting(length), expected.begin() + position);
  return expected;
}

TEST_CASE("a window starts at a number, a Param or a tensor's one element", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const auto x = from_host(device, counting(6));
  const auto append = [&](const auto& position) {
    auto z = full<int>(device, {16}, -1);
    return launch(copy_ints<4>, partition(std::move(z)).window(0, position, 6), x).sync().to_host();
  };
  CHECK(append(0) == appended(16, 0, 6));
  CHECK(append(std::size_t{10}) == appended(16, 10, 6));
  CHECK(append(Param<int>(3)) == appended(16, 3, 6));
  CHECK(append(from_host(device, Ints{7})) == appended(16, 7, 6));
  CHECK(append(from_host(device, Longs{1, 9}).slice(0, 1, 2)) == appended(16, 9, 6));
  CHECK(append(pinned<int>(device, {1})) == appended(16, 0, 6));
  CHECK(append(detail::Access::make<View<int, 0>>(detail::make_filled(device, detail::DType::i32, {}, 5))) ==
        appended(16, 5, 6));
}

TEST_CASE("the Mut of a window sees only the window") {
  ON_EACH_DEVICE(device);
  const Kernel whole{"whole", [](Mut<int, 1, dyn> z) {
    store_at(z, {0, -2}, load_at<1, 8>(z, {0, -2}) + cast<int>(100 * z.extent(1)));
  }};
  auto z = from_host(device, counting(12), {2, 6});
  for (const int length : {3, 1}) launch(whole, partition(z).window(1, 2, length)).sync();
  CHECK(z.to_host() == Ints{0, 1, 402, 303, 304, 5, 6, 7, 408, 309, 310, 11});

  auto line = full<int>(device, {16}, -1);
  for (const int length : {2, 11}) {
    launch(copy_ints<4>, partition(line).window(0, 3, length).cyclic(0), from_host(device, counting(length))).sync();
    CHECK(line.to_host() == appended(16, 3, length));
  }
}

TEST_CASE("a window that leaves the tensor writes nothing", "[sanitize]") {
  ON_EACH_DEVICE(device);
  auto buffer = full<int>(device, {32}, -1);
  auto z = buffer.slice(0, 8, 24);
  const auto x = from_host(device, counting(6));
  const auto append = [&](int axis, const auto& position, int length) {
    launch(copy_ints<4>, partition(z).window(axis, position, length), x).sync();
  };
  for (const std::int64_t position : Longs{-1, 11, 16, INT64_MAX, INT64_MIN, std::int64_t{1} << 32}) {
    CHECK_REFUSED(append(0, from_host(device, Longs{position}), 6), KernelError, "window of argument 0", "outside");
  }
  CHECK_REFUSED(append(0, 11, 6), KernelError, "nothing was written");
  CHECK_REFUSED(append(0, 0, 17), ShapeError, "[16]", "length 17");
  CHECK_REFUSED(append(0, 0, -1), ShapeError, "length -1");
  CHECK_REFUSED(append(-1, 0, 6), ShapeError, "no axis -1");
  CHECK_REFUSED(append(0, 0, 5), ShapeError, "load_like", "6 == 5");
  CHECK_REFUSED(append(0, x, 6), ShapeError, "one element");
  CHECK_REFUSED(append(0, z.slice(0, 15, 16), 6), OwnershipError, "the position of argument 0");
  CHECK(buffer.to_host() == Ints(32, -1));
}

TEST_CASE("a replayed append advances with its position, and a full cache keeps its contents") {
  ON_EACH_DEVICE(device);
  auto cache = zeros<int>(device, {2, 3, 2});
  auto rows = from_host(device, Ints{1, 2, 3, 4}, {2, 1, 2});
  auto position = zeros<int>(device, {1});
  const Graph graph = capture(kernels::append_to_cache(cache, rows, position)
                                  .then(launch(increment, partition(position)))
                                  .then(launch(increment, partition(rows.reshape({4})))));
  for (int token = 0; token < 3; ++token) graph.replay().async();
  CHECK_REFUSED(graph.replay().sync(), KernelError, "outside the tensor along axis 1");
  CHECK(cache.to_host() == Ints{1, 2, 2, 3, 3, 4, 3, 4, 4, 5, 5, 6});

  Param<std::int64_t> at(3);
  const Graph by_param = capture(kernels::append_to_cache(cache, rows, at));
  CHECK_THROWS_AS(by_param.replay().sync(), KernelError);
  at.set(1);
  by_param.replay().sync();
  CHECK(cache.to_host() == Ints{1, 2, 5, 6, 3, 4, 3, 4, 7, 8, 5, 6});
  CHECK_REFUSED(kernels::append_to_cache(cache, rows.slice(2, 0, 1), 0).sync(), ShapeError, "append_to_cache",
                "[2, 1, 1]", "[2, 3, 2]");
}

TEST_CASE("a fault in the same replay as a bad position still poisons") {
  ON_EACH_DEVICE(device);
  auto z = zeros<int>(device, {4});
  auto picked = zeros<int>(device, {4});
  const auto x = from_host(device, counting(4));
  const Graph graph =
      capture(launch(copy_ints<4>, partition(z).window(0, 1, 4), x).then(launch(pick, partition(picked), z, 9)));
  CHECK_REFUSED(graph.replay().sync(), KernelError, "kernel 'pick'");
  CHECK_THROWS_AS(picked.to_host(), KernelError);
}

}  // namespace
}  // namespace safetile::testing
