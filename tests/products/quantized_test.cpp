#include <safetile/kernels/gemm_block_scaled.hpp>
#include <safetile/kernels/gemm_int4.hpp>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

/// Each element times the scale of its block.
Matrix scaled(const Matrix& x, const Matrix& scales, int block_rows, int block_columns) {
  return generate(x.rows, x.columns, [&](auto row, auto column) {
    return x(row, column) * scales(row / block_rows, column / block_columns);
  });
}

void check_block_scaled(const Device& device, int m, int n, int k) {
  CAPTURE(m, n, k);
  const Matrix a = random_matrix(m, k, 1);
  const Matrix b = random_matrix(k, n, 2);
  const Matrix a_scales = random_matrix(m, ceil_div(k, 128), 3);
  const Matrix b_scales = random_matrix(ceil_div(k, 128), ceil_div(n, 128), 4);
  Placed<float> c(device, m, n);
  kernels::gemm_block_scaled(c.view(), Placed<f8e4m3>(device, a).view(), Placed<float>(device, a_scales).view(),
                             Placed<f8e4m3>(device, b, Layout::transposed).view(),
                             Placed<float>(device, b_scales).view())
      .sync();
  CHECK_HOLDS(c, product(scaled(a, a_scales, 1, 128), scaled(b, b_scales, 128, 128)));
}

TEST_CASE("a block-scaled product applies each block's scales", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_block_scaled(device, 250, 250, 140);
  check_block_scaled(device, 5, 200, 300);
  check_block_scaled(device, 5, 9, 0);
  check_block_scaled(device, 0, 9, 9);
  if (is_cuda(device)) check_block_scaled(device, 1020, 2040, 700);
}

TEST_CASE("a block-scaled product refuses scales that do not fit") {
  const auto a = zeros<f8e4m3>(Device::reference(), {4, 129});
  const auto scales = zeros<float>(a.device(), {4, 2});
  auto c = zeros<float>(a.device(), {4, 4});
  CHECK_FAILS(kernels::gemm_block_scaled(c, a, scales.transpose(), a.transpose(), scales), ShapeError,
              "gemm_block_scaled: a_scales has shape [2, 4], and must have [4, 2]");
  CHECK_FAILS(kernels::gemm_block_scaled(c, a, scales, a.transpose(), scales), ShapeError,
              "b_scales has shape [4, 2], and must have [2, 1]");
}

template <class T, class Word = std::uint32_t>
void check_int4(const Device& device, int m, int n, int k) {
  CAPTURE(m, n, k);
  const Matrix a = random_matrix(m, k, 1);
  const Matrix values = map(random_matrix(k, n, 2, 1), [](double value) { return std::min(value, 7.0); });
  const Matrix scales = random_matrix(ceil_div(k, 128), n, 3);
  Placed<Word> weights(device, n, ceil_div(k, 128) * 16);
  Placed<float> c(device, m, n);
  kernels::pack_int4(weights.view(), Placed<std::int8_t>(device, values).view())
      .then(kernels::gemm_int4(c.view(), Placed<T>(device, a).view(), weights.view(), Placed<T>(device, scales).view()))
      .sync();
  CHECK_HOLDS(c, product(a, scaled(values, scales, 128, 1)));
}

TEST_CASE("a product with packed 4-bit weights", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_int4<bf16>(device, 5, 72, 300);
  check_int4<f16, std::int32_t>(device, 50, 251, 128);
  check_int4<bf16>(device, 5, 9, 0);
  check_int4<bf16>(device, 0, 9, 9);
}

TEST_CASE("4-bit weights with many tokens, and with a sum that is split") {
  ON_EACH_DEVICE(device);
  if (!is_full_run() && device.name() != "sim:sm_90a" && device != Device::best())
    return check_int4<bf16>(device, 1, 1, 1);
  check_int4<bf16>(device, 120, 500, 130);
  check_int4<bf16>(device, 250, 500, 130);
  check_int4<bf16>(device, 3, 20, 9000);
  if (!is_cuda(device)) return;
  check_int4<bf16>(device, 1020, 2040, 264);
  check_int4<bf16>(device, 1020, 4090, 136);
}

TEST_CASE("4-bit weights are refused if they do not fit") {
  const Device device = Device::best();
  auto weights = zeros<std::uint32_t>(device, {4, 16});
  auto c = zeros<float>(device, {2, 4});
  const auto a = zeros<bf16>(device, {2, 128});
  CHECK_FAILS(kernels::gemm_int4(c, a, weights, zeros<bf16>(device, {4, 1})), ShapeError,
              "gemm_int4: scales has shape [4, 1], and must have [1, 4]");
  CHECK_FAILS(kernels::pack_int4(weights, zeros<std::int8_t>(device, {129, 4})), ShapeError,
              "pack_int4: weights has shape [4, 16], and must have [4, 32]");
  CHECK_FAILS(kernels::pack_int4(weights, full<std::int8_t>(device, {128, 4}, 8)), KernelError, "from -8 to 7");
}

}  // namespace
}  // namespace safetile::test
