// Kernels that do more around an mma than a plain product does.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

double relu(double value) { return std::max(value, 0.0); }

TEST_CASE("a bias and ReLU may follow the loop", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(200, 136, 1);
  const Matrix b = random_matrix(136, 264, 2);
  const Matrix bias = random_matrix(1, 264, 3);
  Placed<bf16> c(device, 200, 264);
  launch(gemm_bias_relu<bf16, 128, 256, 64>, partition(c.view()), Placed<bf16>(device, a).view(),
         Placed<bf16>(device, b).view(), Placed<float>(device, bias).row())
      .sync();
  CHECK_HOLDS(c, map(zip(product(a, b), bias, std::plus{}), relu));
}

TEST_CASE("a product may be added to what the output held") {
  static const Kernel kernel{"accumulate", [](Mut<float, 128, 64> c, Ref<f16, dyn, dyn> a, Ref<f16, dyn, dyn> b) {
    c.store(2 * c.load() + multiply<64>(c, a, b));
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(200, 136, 1);
  const Matrix b = random_matrix(136, 200, 2);
  const Matrix old = random_matrix(200, 200, 3);
  Placed<float> c(device, old);
  launch(kernel, partition(c.view()), Placed<f16>(device, a).view(), Placed<f16>(device, b).view()).sync();
  CHECK_HOLDS(c, zip(old, product(a, b), [](double x, double y) { return 2 * x + y; }));
}

TEST_CASE("an operand may be transposed in the kernel") {
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(136, 200, 1);
  const Matrix b = random_matrix(144, 200, 2);
  for (const Layout layout : {Layout::aligned, Layout::transposed}) {
    CAPTURE(layout);
    Placed<float> c(device, 136, 144);
    launch(gemm_nt<bf16, 128, 128, 64>, partition(c.view()), Placed<bf16>(device, a).view(),
           Placed<bf16>(device, b, layout).view())
        .sync();
    CHECK_HOLDS(c, product(a, transposed(b)));
  }
}

template <class A, class B>
void check_computed_operand(const Device& device) {
  static const Kernel kernel{"computed", [](Mut<float, 64, 64> c, Ref<A, dyn, dyn> a, Ref<B, dyn, dyn> b) {
    const auto prepare = []<class T, int... S>(const Tile<T, S...>& tile) {
      if constexpr (std::is_same_v<T, bf16>) {
        return tile;
      } else {
        return cast<bf16>(max(tile, 0));
      }
    };
    Tile<float, 64, 64> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 32))) {
      sum = mma(prepare(load_tile<64, 32>(a, {c.index(0), k})), prepare(load_tile<32, 64>(b, {k, c.index(1)})), sum);
    }
    c.store(sum);
  }};
  const Matrix a = random_matrix(130, 144, 1, 1);
  const Matrix b = random_matrix(144, 80, 2, 1);
  Placed<float> c(device, 130, 80);
  launch(kernel, partition(c.view()), Placed<A>(device, a).view(), Placed<B>(device, b).view()).sync();
  CHECK_HOLDS(c, product(std::is_same_v<A, bf16> ? a : map(a, relu), std::is_same_v<B, bf16> ? b : map(b, relu)));
}

TEST_CASE("either operand may be computed", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_computed_operand<float, bf16>(device);
  check_computed_operand<bf16, std::int8_t>(device);
}

TEST_CASE("an operand may start at any element, and be padded with any value") {
  static const Kernel kernel{"window", [](Mut<float, 64, 64> c, Ref<bf16, dyn, dyn> a, Ref<bf16, dyn, dyn> b) {
    Tile<float, 64, 64> sum = 0;
    for (auto k : range(3)) {
      sum =
          mma(load_at<64, 32>(a, {c.index(0) * 64, 130 + k * 32}), load_tile<32, 64>(b, {k, c.index(1)}, pad(1)), sum);
    }
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(128, 256, 1);
  const Matrix b = random_matrix(72, 64, 2);
  Placed<float> c(device, 128, 64);
  launch(kernel, partition(c.view()), Placed<bf16>(device, a).view(), Placed<bf16>(device, b).view()).sync();
  CHECK_HOLDS(c, product(generate(128, 96, [&](auto row, auto k) { return a(row, 130 + k); }),
                         generate(96, 64, [&](auto k, auto column) { return k < 72 ? b(k, column) : 1; })));
}

TEST_CASE("programs may take different numbers of trips") {
  static const Kernel kernel{"triangular", [](Mut<float, 64, 64> c, Ref<bf16, dyn, dyn> a, Ref<bf16, dyn, dyn> b) {
    Tile<float, 64, 64> sum = 0;
    for (auto k : range(c.index(0))) {
      sum = mma(load_tile<64, 64>(a, {c.index(0), k}), load_tile<64, 64>(b, {k, c.index(1)}), sum);
    }
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(384, 384, 1);
  const Matrix b = random_matrix(384, 128, 2);
  Placed<float> c(device, 384, 128);
  launch(kernel, partition(c.view()), Placed<bf16>(device, a).view(), Placed<bf16>(device, b).view()).sync();
  CHECK_HOLDS(c, product(generate(384, 384, [&](auto row, auto k) { return k / 64 < row / 64 ? a(row, k) : 0; }), b));
}

TEST_CASE("one loop may hold two mmas", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(200, 168, 1);
  const Matrix up = random_matrix(168, 136, 2);
  const Matrix gate = random_matrix(168, 136, 3);
  Placed<float> c(device, 200, 136);
  launch(gated<bf16, 128, 64, 32>, partition(c.view()), Placed<bf16>(device, a).view(), Placed<bf16>(device, up).view(),
         Placed<bf16>(device, gate, Layout::transposed).view())
      .sync();
  CHECK_HOLDS(c, zip(product(a, up), map(product(a, gate), relu), std::multiplies{}));
}

TEST_CASE("an mma, a reduction of either axis and another mma chain with no loop") {
  static const Kernel kernel{"chain",
                             [](Mut<float, 64, 32> z, Ref<f16, 64, 16> a, Ref<f16, 16, 48> b, Ref<f16, 48, 32> c) {
    const auto first = mma(a.load(), b.load(), 0);
    z.store(mma(cast<f16>(first - reduce_max<1>(first) + reduce_max<0>(first)), c.load(), 1));
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(64, 16, 1);
  const Matrix b = random_matrix(16, 48, 2);
  const Matrix c = random_matrix(48, 32, 3);
  Placed<float> z(device, 64, 32);
  launch(kernel, partition(z.view()), Placed<f16>(device, a).view(), Placed<f16>(device, b).view(),
         Placed<f16>(device, c).view())
      .sync();
  const Matrix first = product(a, b);
  const Matrix shifted = zip(zip(first, reduce(first, 1, larger), std::minus{}), reduce(first, 0, larger), std::plus{});
  CHECK_HOLDS(z, map(product(shifted, c), [](double value) { return value + 1; }));
}

TEST_CASE("a loop of products may carry a tile that it scatters into") {
  static const Kernel kernel{"tally", [](Mut<float, 64, 64> c, Ref<f16, dyn, dyn> a, Ref<f16, dyn, dyn> b) {
    Tile<float, 64, 64> sum = 0;
    Tile<float, 64> turns = 0;
    for (auto k : range(ceil_div(a.extent(1), 32))) {
      sum = mma(load_tile<64, 32>(a, {c.index(0), k}), load_tile<32, 64>(b, {k, c.index(1)}), sum);
      turns = scatter_add(turns, {iota<64>()}, 1, mask(iota<64>() <= k));
    }
    c.store(sum + turns);
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(64, 96, 1);
  const Matrix b = random_matrix(96, 64, 2);
  Placed<float> c(device, 64, 64);
  launch(kernel, partition(c.view()), Placed<f16>(device, a).view(), Placed<f16>(device, b).view()).sync();
  const Matrix turns = generate(1, 64, [](auto, auto column) { return column < 3 ? 3 - column : 0; });
  CHECK_HOLDS(c, zip(product(a, b), turns, std::plus{}));
}

template <class T, int BM, int BN, int D>
void check_attention(const Device& device, int queries, int keys, const Options& options = {}) {
  CAPTURE(BM, BN, D, queries, keys, options.schedule);
  const Matrix q = random_matrix(queries, D, 1, 0.0625);
  const Matrix k = random_matrix(keys, D, 2);
  const Matrix v = random_matrix(keys, D, 3);
  Placed<T> out(device, queries, D);
  launch(attention<T, BM, BN, D>, partition(out.view()), Placed<T>(device, q).view(), Placed<T>(device, k).view(),
         Placed<T>(device, v).view())
      .with(options)
      .sync();
  // The weights and the result are each rounded to T, and the values reach 2.
  const double epsilon = std::is_same_v<T, bf16> ? 0x1p-7 : 0x1p-10;
  CHECK_HOLDS(out, product(row_softmax(product(q, transposed(k))), v), {.relative = epsilon, .absolute = epsilon});
}

TEST_CASE("attention is right with ragged queries and keys", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_attention<bf16, 128, 64, 64>(device, 200, 300);
  check_attention<f16, 64, 32, 32>(device, 330, 70);
  check_attention<f16, 64, 32, 32>(device, 70, 5, {.schedule = Schedule::multistage});
}

}  // namespace
}  // namespace safetile::test
