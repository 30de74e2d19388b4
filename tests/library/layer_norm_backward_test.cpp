#include <safetile/kernels/layer_norm_backward.hpp>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

Matrix row_means(const Matrix& x) {
  return map(reduce(x, 1, std::plus{}), [&](double sum) { return sum / static_cast<double>(x.columns); });
}

void check_gradients(const Device& device, int rows, int columns, double epsilon, Layout layout = Layout::aligned) {
  CAPTURE(rows, columns, layout);
  const Matrix x = map(random_matrix(rows, columns, 1), [](double value) { return value + 5; });
  const Matrix dy = random_matrix(rows, columns, 2);
  const Matrix weight = random_matrix(1, columns, 3);

  const Matrix centred = zip(x, row_means(x), std::minus{});
  const Matrix deviation = map(row_means(zip(centred, centred, std::multiplies{})),
                               [&](double variance) { return std::sqrt(variance + epsilon); });
  const Matrix normalized = zip(centred, deviation, std::divides{});
  const Matrix scaled = zip(dy, weight, std::multiplies{});
  const Matrix explained = zip(normalized, row_means(zip(scaled, normalized, std::multiplies{})), std::multiplies{});
  const Matrix rest = zip(zip(scaled, row_means(scaled), std::minus{}), explained, std::minus{});

  Placed<bf16> dx(device, rows, columns, layout);
  Placed<float> dweight(device, 1, columns, Layout::unaligned);
  Placed<float> dbias(device, 1, columns, Layout::unaligned);
  kernels::layer_norm_backward(dx.view(), dweight.row(), dbias.row(), Placed<bf16>(device, dy, layout).view(),
                               Placed<bf16>(device, x, layout).view(), Placed<bf16>(device, weight).row(), epsilon)
      .sync();
  CHECK_HOLDS(dx, zip(rest, deviation, std::divides{}), {.relative = 0x1p-7, .absolute = 1e-4});
  CHECK_HOLDS(dweight, reduce(zip(dy, normalized, std::multiplies{}), 0, std::plus{}), {.absolute = 1e-3});
  CHECK_HOLDS(dbias, reduce(dy, 0, std::plus{}));
}

TEST_CASE("layer_norm_backward leaves padded rows and columns out of every gradient", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gradients(device, 70, 100, 0.5, Layout::unaligned);
  check_gradients(device, 3, 17, 0, Layout::transposed);
}

TEST_CASE("layer_norm_backward reads a long row in pieces", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gradients(device, 2, 8200, 1e-5);
}

TEST_CASE("layer_norm_backward joins the partial sums of many programs") {
  check_gradients(Device::best(), 2100, 40, 1e-5);
  check_gradients(Device::best(), 35, 16400, 1e-5);
}

TEST_CASE("the gradients of weight and bias over no rows are zero") {
  ON_EACH_DEVICE(device);
  auto dx = zeros<bf16>(device, {0, 17});
  const auto x = zeros<bf16>(device, {0, 17});
  Placed<float> dweight(device, 1, 17, Layout::unaligned);
  Placed<float> dbias(device, 1, 17, Layout::unaligned);
  kernels::layer_norm_backward(dx, dweight.row(), dbias.row(), x, x, zeros<bf16>(device, {17})).sync();
  CHECK_HOLDS(dweight, filled(1, 17, 0));
  CHECK_HOLDS(dbias, filled(1, 17, 0));
}

}  // namespace
}  // namespace safetile::test
