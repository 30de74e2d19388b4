// at, gather and scatter.
#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

TEST_CASE("at reads one element; an index outside names its line, and leaves the device usable", "[sanitize]") {
  constexpr int line = __LINE__ + 1;
  static const Kernel kernel{"at", [](Mut<int, 4> z, Ref<int, dyn, dyn> x, Index i, Index j) { z.store(x.at(i, j)); }};
  ON_EACH_DEVICE(device);
  Placed<int> x(device, numbered(3, 5), Layout::strided);
  Placed<int> z(device, 1, 3);
  for (const std::int64_t outside : {std::int64_t{-1}, std::int64_t{5}, std::int64_t{1} << 32, largest, smallest}) {
    CAPTURE(outside);
    CHECK_FAILS(launch(kernel, partition(z.row()), x.view(), 1, outside).sync(), KernelError,
                ContainsSubstring("kernel 'at'") && ContainsSubstring(at_line(__FILE__, line)) &&
                    ContainsSubstring("outside argument 1"));
    CHECK_THROWS_AS(launch(kernel, partition(z.row()), x.view(), outside, 1).sync(), KernelError);
  }
  launch(kernel, partition(z.row()), x.view(), 2, 4).sync();
  CHECK_HOLDS(z, filled(1, 3, 14));
}

TEST_CASE("a gather takes alike and mixed index lists, a pad and a mask") {
  using Output = Mut<float, 5, 6>;
  static const Kernel kernel{"gather", [](Output alike, Output mixed, Ref<float, dyn, dyn> x) {
    const auto row = reshape<5, 1>(iota<5>());
    const auto column = cast<std::uint8_t>(iota<6>());
    const Tile<std::int64_t, 5, 6> rows = row;
    alike.store(gather(x, {4 - rows, (rows + iota<6>()) % 7}));
    mixed.store(gather(x, {row * 2, column}, pad(-1), mask(row < 3)));
    mixed.store(mixed.load() + gather<6>(x, {1, column}));
  }};
  ON_EACH_DEVICE(device);
  for (const Layout layout : {Layout::transposed, Layout::unaligned}) {
    Placed<float> alike(device, 5, 6);
    Placed<float> mixed(device, 5, 6);
    launch(kernel, partition(alike.view()), partition(mixed.view()),
           Placed<float>(device, numbered(5, 7), layout).view())
        .sync();
    CHECK_HOLDS(alike, generate(5, 6, [](auto i, auto j) { return (4 - i) * 7 + (i + j) % 7; }));
    CHECK_HOLDS(mixed, generate(5, 6, [](auto i, auto j) { return (i < 3 ? 14 * i + j : -1) + 7 + j; }));
  }
}

TEST_CASE("a scatter stays in its own tile, and a repeated index leaves one of its values", "[sanitize]") {
  static const Kernel kernel{"scatter", [](Mut<std::int16_t, 4> z, Ref<int, 6> where) {
    const auto at = where.load();
    scatter(z, {at}, cast<std::int16_t>(z.index(0) * 10 + iota<6>() / 2), mask(at != -9));
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int16_t> z(device, filled(1, 7, -1));
  const auto run = [&](Placed<std::int16_t>& to, const std::vector<int>& where) {
    launch(kernel, partition(to.row()), from_host(device, where)).sync();
  };
  run(z, {2, 2, -9, -9, 0, -9});
  CHECK_HOLDS(z, one_row({2, -1, 0, -1, 12, -1, 10}));

  // Index 3 is past the end in the ragged tile, and 4 and -1 are a neighbour's.
  for (const int outside : {3, 4, -1}) {
    std::vector<std::int16_t> guarded(9, -1);
    auto buffer = from_host(device, guarded);
    CHECK_FAILS(
        launch(kernel, partition(buffer.slice(0, 1, 8)), from_host(device, std::vector{outside, -9, -9, -9, -9, -9}))
            .sync(),
        KernelError, ContainsSubstring("outside argument 0"));
    CHECK(buffer.slice(0, 0, 1).to_host().front() == -1);
    CHECK(buffer.slice(0, 8, 9).to_host().front() == -1);
  }
}

TEST_CASE("a Mut is read as earlier statements left it") {
  static const Kernel kernel{"in_order", [](Mut<int, 100> z) {
    const auto at = iota<100>();
    const auto before = gather(z, {at});
    z.store(cast<int>(at));
    scatter(z, {99 - at}, z.load() * 2, all);
    const auto first = z.at(0);
    store_at(z, {1}, z.load());
    z.store(gather(z, {(at + 50) % 100}) + first + before);
  }};
  ON_EACH_DEVICE(device);
  Placed<int> z(device, filled(1, 200, 1000));
  launch(kernel, partition(z.row())).sync();
  CHECK_HOLDS(z, generate(1, 200, [](auto, auto i) {
    return 2 * (99 - std::max<std::int64_t>((i + 50) % 100 - 1, 0)) + 1198;
  }));
}

TEST_CASE("every index of an empty tensor is outside") {
  static const Kernel kernel{"wrapped",
                             [](Mut<int, 4> z, Ref<int, dyn> x) { z.store(gather(x, {iota<4>() % x.extent(0)})); }};
  ON_EACH_DEVICE(device);
  auto z = zeros<int>(device, {4});
  CHECK_THROWS_AS(launch(kernel, partition(z), zeros<int>(device, {0})).sync(), KernelError);
  launch(kernel, partition(z), from_host(device, std::vector{7, 8, 9})).sync();
  CHECK(z.to_host() == std::vector{7, 8, 9, 7});
}

TEST_CASE("tensors may have rank 0 and rank 6") {
  static const Kernel scalar{"rank_0", [](Mut<int> z, Ref<int> x, Atomic<int> a) {
    z.store(z.load() + x.at() + x.load());
    atomic_add(a, {}, z.at(), all);
  }};
  static const Kernel deep{"rank_6", [](Mut<int, 1, 2, 1, 2, 3, 2> z, Ref<int, dyn, dyn, dyn, dyn, dyn, dyn> x) {
    z.store(x.load_like(z) + x.at(1, 0, 0, 0, 0, 1) + x[0][0][0][0][1].at(0));
  }};
  ON_EACH_DEVICE(device);
  auto z = full<int>(device, {}, 1);
  auto total = full<int>(device, {}, 100);
  launch(scalar, partition(z), full<int>(device, {}, 3), atomic(total)).sync();
  CHECK(z.to_host().front() == 7);
  CHECK(total.to_host().front() == 107);

  Placed<int> x(device, numbered(1, 432));
  Placed<int> out(device, 1, 432);
  launch(deep, partition(out.row().reshape({2, 3, 2, 3, 4, 3})), x.row().reshape({2, 3, 2, 3, 4, 3})).sync();
  CHECK_HOLDS(out, generate(1, 432, [](auto, auto i) { return i + 217 + 3; }));
}

}  // namespace
}  // namespace safetile::test
