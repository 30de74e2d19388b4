#include <safetile/kernels/variance.hpp>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

void check_variance(const Device& device, int rows, int columns, int correction, Layout layout = Layout::aligned) {
  CAPTURE(rows, columns, correction, layout);
  // Far from 0, which ruins a sum of squares, and rising, so that the pieces of a row differ in their means.
  const Matrix noise = random_matrix(rows, columns, 1);
  const Matrix x =
      generate(rows, columns, [&](auto row, auto column) { return 1000 + (column >> 12) + noise(row, column); });
  const Matrix squares =
      zip(x, reduce(x, 1, std::plus{}), [&](double value, double sum) { return std::pow(value - sum / columns, 2); });
  Placed<float> y(device, 1, rows, Layout::strided);
  kernels::variance(y.row(), Placed<float>(device, x, layout).view(), correction).sync();
  CHECK_HOLDS(
      y, map(transposed(reduce(squares, 1, std::plus{})), [&](double sum) { return sum / (columns - correction); }),
      {.relative = 1e-3});
}

TEST_CASE("padding does not count in a variance") {
  ON_EACH_DEVICE(device);
  auto y = zeros<float>(device, {});
  kernels::variance(y, from_host(device, std::array{1.0F, 2.0F, 3.0F})).sync();
  CHECK(y.to_host()[0] == 2.0F / 3);
}

TEST_CASE("variance is accurate far from zero, for short and long rows", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_variance(device, 19, 100, 1, Layout::transposed);
  check_variance(device, 2, 17000, 0, Layout::unaligned);
}

TEST_CASE("variance gives each of many long rows one program") { check_variance(Device::best(), 128, 16385, 1); }

TEST_CASE("the variance of no more elements than the correction is NaN") {
  auto y = zeros<float>(Device::reference(), {});
  for (const int count : {0, 1}) {
    kernels::variance(y, zeros<float>(y.device(), {count}), 1).sync();
    CHECK(std::isnan(y.to_host()[0]));
  }
}

}  // namespace
}  // namespace safetile::test
