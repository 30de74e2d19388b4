// Range loops, and the variables that they carry.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a loop may have fewer trips than stages", "[sanitize]") {
  static const Kernel kernel{"running_sum", [](Mut<float, 1, 256> z, Ref<float, dyn, dyn> x, Index trips) {
    Tile<float, 1, 256> total = 5;
    for (auto row : range(trips)) total = total + load_tile<1, 256>(x, {row, z.index(1)});
    z.store(total);
  }};
  ON_EACH_DEVICE(device);
  Placed<float> x(device, generate(4, 300, [](auto row, auto) { return row + 1; }));
  constexpr std::array totals{5, 6, 8, 11, 15};
  for (int stages = 1; stages <= 4; ++stages) {
    for (std::int64_t trips = 0; trips <= 4; ++trips) {
      CAPTURE(stages, trips);
      Placed<float> z(device, 1, 300);
      launch(kernel, partition(z.view()), x.view(), trips).with({.stages = stages}).sync();
      CHECK_HOLDS(z, filled(1, 300, totals[trips]));
    }
  }
}

TEST_CASE("variables that start equal, or are swapped, stay apart") {
  static const Kernel kernel{"fibonacci", [](Mut<std::int32_t, 100> z, Index trips) {
    auto previous = z.load();
    auto current = previous;
    Scalar<std::int32_t> sign = 1;
    Scalar<std::int32_t> other_sign = -1;
    for ([[maybe_unused]] auto trip : range(trips)) {
      previous = previous + current;
      std::swap(previous, current);
      std::swap(sign, other_sign);
    }
    z.store(current * sign);
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(1, 230, 1, 1);
  constexpr std::array factors{1, -2, 3, -5, 8, -13};
  for (std::int64_t trips = 0; trips < std::ssize(factors); ++trips) {
    Placed<std::int32_t> z(device, x);
    launch(kernel, partition(z.row()), trips).sync();
    CHECK_HOLDS(z, map(x, [&](double value) { return value * factors[trips]; }));
  }
}

TEST_CASE("nested loops may count down, and differ from program to program") {
  static const Kernel kernel{"triangle", [](Mut<std::int64_t, 1> z) {
    Index total = 0;
    for (auto outer : range(z.index(0), 0, -2)) {
      for (auto inner : range(outer)) total = total + inner;
    }
    z.store(total);
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int64_t> z(device, 1, 6);
  launch(kernel, partition(z.row())).sync();
  CHECK_HOLDS(z, Matrix{1, 6, {0, 0, 1, 3, 7, 13}});
}

TEST_CASE("a carried tile may be transposed on every trip", "[sanitize]") {
  static const Kernel kernel{"flip", [](Mut<float, 32, 32> z, Index trips) {
    auto tile = z.load();
    for ([[maybe_unused]] auto trip : range(trips)) tile = transpose(tile) + reduce_max<1>(tile);
    z.store(tile);
  }};
  ON_EACH_DEVICE(device);
  Matrix x = random_matrix(32, 32, 1);
  Placed<float> z(device, x);
  launch(kernel, partition(z.view()), std::int64_t{3}).sync();
  for (int trip = 0; trip < 3; ++trip) x = zip(transposed(x), reduce(x, 1, larger), std::plus{});
  CHECK_HOLDS(z, x);
}

TEST_CASE("a program that owns whole rows reads back what it stored", "[sanitize]") {
  static const Kernel kernel{"smear", [](Mut<float, 2, dyn> z) {
    for (auto step : range(ceil_div(z.extent(1), 128))) {
      store_tile(z, {0, step}, load_tile<2, 128>(z, {0, step}) + load_at<2, 128>(z, {0, step * 128 - 3}));
    }
  }};
  ON_EACH_DEVICE(device);
  Matrix x = random_matrix(5, 300, 1);
  Placed<float> z(device, x);
  launch(kernel, partition(z.view())).sync();
  for (int step = 0; step < 3; ++step) {
    x = generate(5, 300, [&](auto row, auto column) {
      return x(row, column) + (column / 128 == step && column >= 3 ? x(row, column - 3) : 0);
    });
  }
  CHECK_HOLDS(z, x);
}

}  // namespace
}  // namespace safetile::test
