// RMSNorm and LayerNorm.
#include <safetile/kernels/layer_norm.hpp>
#include <safetile/kernels/rms_norm.hpp>

#include "tests/library/rows.hpp"

namespace safetile::test {
namespace {

// Large enough to show in a bf16 result.
constexpr double epsilon = 0.125;

Matrix row_means(const Matrix& x) {
  return map(reduce(x, 1, std::plus{}), [&](double sum) { return sum / static_cast<double>(x.columns); });
}

Matrix rms_norm_of(const Matrix& x, const Matrix& weight) {
  if (x.columns == 0) return x;
  const auto scale = [](double value, double mean_square) { return value / std::sqrt(mean_square + epsilon); };
  return zip(zip(x, row_means(zip(x, x, std::multiplies{})), scale), weight, std::multiplies{});
}

Matrix layer_norm_of(const Matrix& x, const Matrix& weight, const Matrix& bias) {
  if (x.columns == 0) return x;
  return zip(rms_norm_of(zip(x, row_means(x), std::minus{}), weight), bias, std::plus{});
}

template <class T>
void check_rms_norm(const Device& device, const Matrix& x, Layout layout) {
  CAPTURE(x.rows, x.columns, layout);
  const Matrix weight = random_matrix(1, x.columns, 2);
  Placed<T> y(device, x.rows, x.columns, layout);
  kernels::rms_norm(y.view(), Placed<T>(device, x, layout).view(), Placed<T>(device, weight, layout).row(), epsilon)
      .sync();
  CHECK_HOLDS(y, rms_norm_of(x, weight), {rounding_of<T>});
}

template <class T>
void check_layer_norm(const Device& device, const Matrix& x, Layout layout, double absolute = 1e-5) {
  CAPTURE(x.rows, x.columns, layout);
  const Matrix weight = random_matrix(1, x.columns, 2);
  const Matrix bias = random_matrix(1, x.columns, 3);
  Placed<T> y(device, x.rows, x.columns, layout);
  kernels::layer_norm(y.view(), Placed<T>(device, x, layout).view(), Placed<T>(device, weight, layout).row(),
                      Placed<T>(device, bias).row(), epsilon)
      .sync();
  CHECK_HOLDS(y, layer_norm_of(x, weight, bias), {rounding_of<T>, absolute});
}

/// Its mean climbs along each row, so that no piece of a row can stand for the whole.
Matrix drifting_matrix(int rows, int columns) {
  const Matrix drift = generate(1, columns, [&](auto, std::int64_t column) { return 1 + 4 * column / columns; });
  return zip(random_matrix(rows, columns, 1), drift, std::plus{});
}

TEMPLATE_TEST_CASE("RMSNorm agrees with float64 for any shape and layout", "", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : row_cases<TestType>()) {
    check_rms_norm<TestType>(device, drifting_matrix(rows, columns), layout);
  }
}

TEMPLATE_TEST_CASE("LayerNorm agrees with float64 for any shape and layout", "[sanitize]", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : row_cases<TestType>()) {
    check_layer_norm<TestType>(device, drifting_matrix(rows, columns), layout);
  }
}

TEST_CASE("padding is no part of a variance: that of 1, 2 and 3 is 2/3") {
  ON_EACH_DEVICE(device);
  Placed<float> y(device, 1, 3);
  const auto x = from_host(device, std::vector<float>{1, 2, 3});
  kernels::layer_norm(y.row(), x, full<float>(device, {3}, 1), zeros<float>(device, {3}), 0).sync();
  CHECK_HOLDS(y, Matrix{1, 3, {-std::sqrt(1.5), 0, std::sqrt(1.5)}}, {rounding_of<float>});
}

TEST_CASE("LayerNorm keeps a variance that is tiny beside the square of the mean") {
  ON_EACH_DEVICE(device);
  const Matrix x = map(random_matrix(2, 131, 4), [](double value) { return value + 8192; });
  check_layer_norm<float>(device, x, Layout::unaligned, 5e-3);
}

TEST_CASE("a norm keeps NaN and infinity within their rows") {
  ON_EACH_DEVICE(device);
  Matrix x = drifting_matrix(4, 768);
  x.values[768 + 5] = not_a_number;
  x.values[2 * 768 + 767] = -infinity;
  check_rms_norm<bf16>(device, x, Layout::aligned);
  check_layer_norm<bf16>(device, x, Layout::aligned);
}

TEST_CASE("the norms refuse shapes that do not match") {
  const Device device = Device::reference();
  const auto x = zeros<float>(device, {2, 3});
  const auto three = zeros<float>(device, {3});
  const auto four = zeros<float>(device, {4});
  auto y = zeros<float>(device, {2, 3});
  CHECK_FAILS(kernels::rms_norm(y.transpose(), x, three), ShapeError,
              "rms_norm: y has shape [3, 2], and must have [2, 3]");
  CHECK_FAILS(kernels::rms_norm(y, x, four), ShapeError, "rms_norm: weight has shape [4], and must have [3]");
  CHECK_FAILS(kernels::layer_norm(y.transpose(), x, three, three), ShapeError, "layer_norm: y has shape [3, 2]");
  CHECK_FAILS(kernels::layer_norm(y, x, four, three), ShapeError, "layer_norm: weight has shape [4]");
  CHECK_FAILS(kernels::layer_norm(y, x, three, four), ShapeError, "layer_norm: bias has shape [4], and must have [3]");
}

}  // namespace
}  // namespace safetile::test
