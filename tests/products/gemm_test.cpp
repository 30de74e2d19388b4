#include <safetile/kernels/gemm.hpp>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

using kernels::GemmOptions;

struct GemmCase {
  int m;
  int n;
  int k;
  Layout a = Layout::aligned;
  Layout b = Layout::transposed;
  Layout c = Layout::aligned;
};

template <class T, class C = T>
void check_gemm(const Device& device, const GemmCase& size, const GemmOptions& options = {}) {
  CAPTURE(size.m, size.n, size.k, size.a, size.b, size.c, options.tile.rows, options.tile.columns, options.split_k);
  const double unit = std::is_integral_v<T> ? 15 : 0.25;
  const Matrix a = random_matrix(size.m, size.k, 1, unit);
  const Matrix b = random_matrix(size.k, size.n, 2, unit);
  Placed<C> c(device, size.m, size.n, size.c);
  kernels::gemm(c.view(), Placed<T>(device, a, size.a).view(), Placed<T>(device, b, size.b).view(), options).sync();
  CHECK_HOLDS(c, product(a, b));
}

TEST_CASE("gemm takes transposed and unaligned views", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16>(device, {70, 72, 150, Layout::transposed, Layout::aligned, Layout::transposed});
  check_gemm<bf16>(device, {3, 37, 131, Layout::unaligned, Layout::strided, Layout::dense});
}

TEMPLATE_TEST_CASE("every tile of gemm gives the product", "", bf16, float) {
  ON_EACH_DEVICE(device);
  if (!is_full_run() && !is_cuda(device) && device.name() != "sim:sm_90a")
    return check_gemm<TestType>(device, {70, 40, 50});
  for (const kernels::GemmTile tile : kernels::gemm_tiles<TestType>) {
    const int step_bytes = (tile.rows + tile.columns) * tile.depth * static_cast<int>(sizeof(TestType));
    if (device.shared_bytes() > 0 && step_bytes > device.shared_bytes()) continue;
    check_gemm<TestType>(device, {tile.rows - 3, tile.columns + 8, tile.depth + 9}, {.tile = tile, .split_k = 1});
  }
}

TEST_CASE("gemm takes each type of operand") {
  ON_EACH_DEVICE(device);
  check_gemm<f16>(device, {20, 70, 150});
  check_gemm<tf32, float>(device, {20, 70, 90});
  check_gemm<f8e4m3, bf16>(device, {20, 70, 300});
  check_gemm<std::int8_t, std::int32_t>(device, {20, 70, 300}, {.split_k = 2});
  check_gemm<double>(device, {20, 70, 40});
}

TEST_CASE("gemm by rule on shapes that fill a device") {
  const Device device = Device::best();
  const int scale = is_cuda(device) ? 4 : 1;
  for (const GemmCase& size :
       {GemmCase{520 * scale, 522 * scale, 72}, {1, 1000 * scale, 520 * scale}, {60, 72, 4100 * scale}}) {
    check_gemm<bf16>(device, size);
    check_gemm<float>(device, size);
  }
}

TEST_CASE("gemm of nothing, and over a depth of 0") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16>(device, {0, 8, 8});
  check_gemm<bf16>(device, {8, 0, 8});
  check_gemm<bf16>(device, {5, 8, 0}, {.split_k = 3});
  check_gemm<float>(device, {5, 8, 0});
}

TEST_CASE("gemm's epilogue gets rows, matrices, single elements and numbers, with and without a split", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const int splits = GENERATE(1, 11);
  const Matrix a = random_matrix(9, splits * 128 - 5, 1);
  const Matrix b = random_matrix(a.columns, 72, 2);
  const Matrix bias = random_matrix(1, 72, 3);
  const Matrix gains = random_matrix(9, 1, 4);
  const Matrix residual = random_matrix(9, 72, 5);
  Placed<float> c(device, 9, 72);
  kernels::gemm(c.view(), Placed<bf16>(device, a).view(), Placed<bf16>(device, b).view(), {.split_k = splits},
                [](auto sum, auto row, auto column, auto matrix, auto element, auto number) {
    return max(sum + row, element) * column + matrix * number;
  }, Placed<bf16>(device, bias).row(), Placed<float>(device, gains).view(), Placed<float>(device, residual).view(),
                full<float>(device, {}, -1), 2.0F)
      .sync();
  const Matrix sums = product(a, b);
  CHECK_HOLDS(c, generate(9, 72, [&](auto i, auto j) {
    return std::max(sums(i, j) + bias(0, j), -1.0) * gains(i, 0) + residual(i, j) * 2;
  }));
}

TEST_CASE("gemm multiplies batches, and repeats a single operand") {
  ON_EACH_DEVICE(device);
  const int splits = GENERATE(1, 2);
  const Matrix a = random_matrix(3 * 10, 200, 1);
  const Matrix b = random_matrix(3 * 200, 24, 2);
  const Matrix added = random_matrix(3 * 10, 24, 3);
  const auto left = Placed<bf16>(device, a).view().reshape({3, 10, 200});
  const auto right = Placed<bf16>(device, b).view().reshape({3, 200, 24});
  const auto check = [&](const auto& operand, bool repeats) {
    Placed<bf16> c(device, 3 * 10, 24);
    kernels::gemm(c.view().reshape({3, 10, 24}), left, operand, {.split_k = splits}, std::plus{},
                  Placed<bf16>(device, added).view().reshape({3, 10, 24}))
        .sync();
    CHECK_HOLDS(c, generate(3 * 10, 24, [&](auto row, auto column) {
      double sum = added(row, column);
      for (int k = 0; k < 200; ++k) sum += a(row, k) * b((repeats ? 0 : row / 10 * 200) + k, column);
      return sum;
    }));
  };
  check(right, false);
  check(right.slice(0, 0, 1).broadcast_to({3, 200, 24}), true);
  check(right.slice(0, 0, 1).reshape({200, 24}), true);
}

TEST_CASE("a split gemm gives the same bits on every run") {
  const Device device = Device::best();
  const Matrix a = random_matrix(20, 3000, 1, 0.1);
  const Matrix b = random_matrix(3000, 70, 2, 0.3);
  const auto run = [&] {
    Placed<float> c(device, 20, 70);
    kernels::gemm(c.view(), Placed<float>(device, a).view(), Placed<float>(device, b).view(), {.split_k = 19}).sync();
    CHECK_HOLDS(c, product(a, b), {.absolute = 1e-3});
    return c.view().to_host();
  };
  const std::vector<float> first = run();
  for (int repeat = 0; repeat < 3; ++repeat) CHECK(run() == first);
}

TEST_CASE("gemm refuses shapes and options that do not fit") {
  const Device device = Device::reference();
  const auto a = zeros<float>(device, {4, 5});
  auto c = zeros<float>(device, {4, 4});
  CHECK_FAILS(kernels::gemm(c, a, a), ShapeError, "gemm: b has shape [4, 5], and must have [5, 4]");
  CHECK_FAILS(kernels::gemm(c, a.transpose(), a), ShapeError, "gemm: a has shape [5, 4], and must have [4, 4]");
  CHECK_FAILS(kernels::gemm(c, a, a.transpose(), std::plus{}, a), ShapeError, "[4, 5], and must broadcast to [4, 4]");
  CHECK_FAILS(kernels::gemm(c, a, a.transpose(), {.tile = {8, 8, 8}}), Error, "must be one of [256, 256, 128]");
  CHECK_FAILS(kernels::gemm(c, a, a.transpose(), {.split_k = -1}), Error, "split_k is -1");
  CHECK_FAILS(kernels::gemm(c, c, c), OwnershipError, "gemm");
}

}  // namespace
}  // namespace safetile::test
