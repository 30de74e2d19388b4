// Branches, while loops and stepped loops, with the tiles and scalars that they carry.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a branch carries the tiles and scalars that either arm assigns", "[sanitize]") {
  static const Kernel kernel{"branches", [](Mut<float, 1, 100> z) {
    auto tile = z.load();
    Scalar<float> bias = 1;
    const Index row = z.index(0);
    if_(row % 2 == 0, [&] {
      tile -= reduce_max<1>(tile);
      if_(row > 1, [&] { bias = 3; });
    }, [&] { bias = -bias; });
    z.store(if_(row < 4, [&] { return tile + bias; }, [&] { return flip<1>(tile); }));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(6, 100, 1);
  const Matrix tops = reduce(x, 1, larger);
  constexpr std::array biases{1, -1, 3, -1, 0, 0};
  Placed<float> z(device, x);
  launch(kernel, partition(z.view())).sync();
  CHECK_HOLDS(z, generate(6, 100, [&](auto row, auto column) {
    return x(row, row < 4 ? column : 99 - column) - (row % 2 == 0 ? tops(row, 0) : 0) + biases[row];
  }));
}

TEST_CASE("a store or a check in an arm that is not taken does nothing") {
  static const Kernel kernel{"guarded", [](Mut<std::int32_t, 1> z, Ref<std::int32_t, dyn> x) {
    if_(z.index(0) < x.extent(0), [&] { z.store(x.at(z.index(0))); });
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int32_t> z(device, filled(1, 4, 9));
  launch(kernel, partition(z.row()), Placed<std::int32_t>(device, Matrix{1, 2, {5, 6}}).row()).sync();
  CHECK_HOLDS(z, Matrix{1, 4, {5, 6, 9, 9}});
}

TEST_CASE("a while loop runs until a reduction over its tile says stop, perhaps never once", "[sanitize]") {
  static const Kernel kernel{"collatz", [](Mut<std::int32_t, 1, 200> z) {
    auto value = z.load(pad(1));
    Tile<std::int32_t, 1, 200> steps = 0;
    Scalar<std::int32_t> turns = 0;
    while_([&] { return reshape<>(reduce_any<1>(value != 1)); }, [&] {
      steps += where(value != 1, 1, 0);
      value = where(value == 1, 1, where(value % 2 == 0, value / 2, 3 * value + 1));
      ++turns;
    });
    z.store(steps + 1000 * turns);
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = generate(3, 150, [](auto row, auto column) { return 1 + column % (1 + 5 * row); });
  const Matrix steps = map(x, [](double start) {
    int count = 0;
    for (int value = static_cast<int>(start); value != 1; ++count) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    return count;
  });
  Placed<std::int32_t> z(device, x);
  launch(kernel, partition(z.view())).sync();
  CHECK_HOLDS(z, zip(steps, reduce(steps, 1, larger), [](double own, double turns) { return own + 1000 * turns; }));
}

TEST_CASE("a stepped loop, a while loop and a branch nest, and carry a tile through all three", "[sanitize]") {
  static const Kernel kernel{"nested",
                             [](Mut<float, 1, 48> z, Ref<float, dyn, dyn> x, Index begin, Index end, Index step) {
    Tile<float, 1, 48> total = 0;
    for (auto first : range(begin, end, step)) {
      Index row = first;
      while_([&] { return row > 0; }, [&] {
        if_(row % 3 != 0, [&] { total += load_tile<1, 48>(x, {row, z.index(1)}); });
        row /= 2;
      });
    }
    z.store(total);
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(20, 70, 1);
  using Bounds = std::array<std::int64_t, 3>;
  for (const Bounds& bounds : {Bounds{1, 20, 3}, {19, 4, -5}, {5, 5, 1}, {9, 2, 2}, {2, 9, 0}}) {
    const auto [begin, end, step] = bounds;
    CAPTURE(bounds);
    Matrix expected = filled(1, 70, 0);
    for (std::int64_t first = begin; (end - first) * step > 0; first += step) {
      for (std::int64_t row = first; row > 0; row /= 2) {
        expected = generate(
            1, 70, [&](auto, auto column) { return expected(0, column) + (row % 3 != 0 ? x(row, column) : 0); });
      }
    }
    Placed<float> z(device, 1, 70);
    launch(kernel, partition(z.view()), Placed<float>(device, x).view(), begin, end, step).sync();
    CHECK_HOLDS(z, expected);
  }
}

}  // namespace
}  // namespace safetile::test
