// Loops whose products stay in flight while other work runs. Small whole numbers keep every result exact.
#include <functional>
#include <utility>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

using OperandRef = Ref<bf16, dyn, dyn>;

template <int Rows, int Columns>
Tile<float, Rows, Columns> step(const Mut<float, Rows, Columns>& c, const OperandRef& a, const OperandRef& b,
                                const Index& k, const std::type_identity_t<Tile<float, Rows, Columns>>& sum) {
  return mma(load_tile<Rows, 32>(a, {c.index(0), k}), load_tile<32, Columns>(b, {k, c.index(1)}), sum);
}

Index steps_of(const OperandRef& a) { return ceil_div(a.extent(1), 32); }

/// Checks a kernel that weighs the product of each step along K, in a loop of `steps` turns.
template <class Kernel>
void check_steps(const Device& device, const Kernel& kernel, int steps, const std::function<double(int)>& weight,
                 const Options& options = {}) {
  CAPTURE(steps, options.schedule, options.stages);
  const int depth = 32 * steps - 8;
  const Matrix a = random_matrix(400, depth, 1, 1);
  const Matrix b = random_matrix(depth, 264, 2, 1);
  Placed<float> c(device, 400, 264);
  launch(kernel, partition(c.view()), Placed<bf16>(device, a).view(), Placed<bf16>(device, b).view())
      .with(options)
      .sync();
  CHECK_HOLDS(
      c,
      product(generate(400, depth, [&](auto row, auto k) { return a(row, k) * weight(static_cast<int>(k / 32)); }), b));
}

TEST_CASE("a sum may be scaled between its products") {
  static const Kernel kernel{"decay", [](Mut<float, 128, 128> c, OperandRef a, OperandRef b) {
    Tile<float, 128, 128> sum = 0;
    for (auto k : range(steps_of(a))) sum = step(c, a, b, k, sum * 2);
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  for (const int stages : {0, 1}) check_steps(device, kernel, 4, [](int k) { return 8 >> k; }, {.stages = stages});
}

TEST_CASE("two sums may change places in each turn") {
  static const Kernel kernel{"swap", [](Mut<float, 64, 64> c, OperandRef a, OperandRef b) {
    Tile<float, 64, 64> older = 0;
    Tile<float, 64, 64> newer = 0;
    for (auto k : range(steps_of(a))) older = std::exchange(newer, step(c, a, b, k, older));
    c.store(newer + 3 * older);
  }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 5, [](int k) { return k % 2 == 0 ? 1 : 3; });
}

TEST_CASE("a turn may read the last turn's product while it starts its own") {
  static const Kernel kernel{"delayed", [](Mut<float, 128, 64> c, OperandRef a, OperandRef b) {
    Tile<float, 128, 64> last = 0;
    Tile<float, 128, 64> total = 0;
    for (auto k : range(steps_of(a))) total += std::exchange(last, step(c, a, b, k, 0));
    c.store(2 * total + last);
  }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 3, [](int k) { return k < 2 ? 2 : 1; });
}

TEST_CASE("a product that does not fit beside its sum runs in pieces", "[sanitize]") {
  static const Kernel kernel{"scaled", [](Mut<float, 128, 256> c, OperandRef a, OperandRef b) {
    Tile<float, 128, 256> sum = 0;
    for (auto k : range(steps_of(a))) sum += step(c, a, b, k, 0) * cast<float>(k + 1);
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 3, [](int k) { return k + 1; });
}

TEST_CASE("loops that follow each other share their stages, and may be empty", "[sanitize]") {
  static const Kernel kernel{"two_loops", [](Mut<float, 128, 128> c, OperandRef a, OperandRef b) {
    const Index middle = min(c.index(0) * 2, steps_of(a));
    Tile<float, 128, 128> sum = 0;
    for (auto k : range(middle)) sum = step(c, a, b, k, sum);
    for (auto k : range(middle, steps_of(a))) sum += step(c, a, b, k, 0);
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 5, [](int /*k*/) { return 1; }, {.stages = 2});
}

TEST_CASE("a computed A may hold still through a loop, or be made anew for each of two products") {
  static const Kernel kernel{"made", [](Mut<float, 128, 64> c, OperandRef a, OperandRef b) {
    const auto first = load_tile<128, 32>(a, {c.index(0), 0}) * 2;
    Tile<float, 128, 64> still = 0;
    for (auto k : range(min(steps_of(a), 2))) still = mma(first, load_tile<32, 64>(b, {k / 2, c.index(1)}), still);
    Tile<float, 128, 64> positive = 0;
    Tile<float, 128, 64> negative = 0;
    for (auto k : range(steps_of(a))) {
      const auto right = load_tile<32, 64>(b, {k, c.index(1)});
      positive = mma(max(load_tile<128, 32>(a, {c.index(0), k}), 0), right, positive);
      negative = mma(min(load_at<128, 32>(a, {c.index(0) * 128, max(k * 32, 0)}), 0), right, negative);
    }
    c.store(still + positive + negative);
  }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 3, [](int k) { return k == 0 ? 5 : 1; });
}

TEST_CASE("two teams may run programs by turns", "[sanitize]") {
  static const Kernel kernel{"teams", [](Mut<float, 64, 64> c, OperandRef a, OperandRef b) {
    Tile<float, 64, 64> sum = 0;
    if_(c.index(0) < 6, [&] {
      for (auto k : range(steps_of(a))) sum = step(c, a, b, k, sum);
    }, [&] {
      for (auto k : range(steps_of(a))) sum += step(c, a, b, k, 0);
    });
    // This goes through shared memory, of which each team needs its own.
    const auto largest = reduce_max<0>(sum);
    c.store(sum - largest + flip<1>(flip<1>(largest)));
  }};
  static const Kernel plain{"plain",
                            [](Mut<float, 128, 96> c, OperandRef a, OperandRef b) { c.store(multiply<32>(c, a, b)); }};
  ON_EACH_DEVICE(device);
  check_steps(device, kernel, 3, [](int /*k*/) { return 1; }, {.schedule = Schedule::ping_pong});
  check_steps(device, plain, 3, [](int /*k*/) { return 1; }, {.schedule = Schedule::ping_pong});
}

TEST_CASE("each program of a product runs exactly once, in whatever order the grid is walked") {
  static const Kernel kernel{"counted", [](Mut<float, 16, 16> c, OperandRef a, Atomic<int, dyn, dyn> runs) {
    c.store(mma(load_tile<16, 16>(a, {0, 0}), load_tile<16, 16>(a, {0, 0}), 0));
    atomic_add(runs, {c.index(0), c.index(1)}, 1, all);
  }};
  ON_EACH_DEVICE(device);
  // Around one and two whole rounds of the chiplets, and with a last band that is short.
  for (const auto& [rows, columns] : {std::pair{1, 127}, {16, 8}, {43, 3}, {19, 27}, {37, 29}}) {
    CAPTURE(rows, columns);
    auto c = zeros<float>(device, {16 * rows, 16 * columns});
    auto runs = zeros<int>(device, {rows, columns});
    launch(kernel, partition(c), zeros<bf16>(device, {16, 16}), atomic(runs)).sync();
    CHECK(runs.to_host() == std::vector(static_cast<std::size_t>(rows) * columns, 1));
  }
}

}  // namespace
}  // namespace safetile::test
