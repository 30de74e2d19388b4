#include <safetile/kernels/stencil.hpp>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

Matrix weighted_neighbours(const Matrix& x, const Matrix& weights, double outside) {
  return generate(x.rows, x.columns, [&](auto row, auto column) {
    double sum = 0;
    for (std::int64_t i = 0; i < weights.rows; ++i) {
      for (std::int64_t j = 0; j < weights.columns; ++j) {
        const std::int64_t r = row + i - weights.rows / 2;
        const std::int64_t c = column + j - weights.columns / 2;
        sum += weights(i, j) * (r >= 0 && r < x.rows && c >= 0 && c < x.columns ? x(r, c) : outside);
      }
    }
    return sum;
  });
}

TEST_CASE("a stencil takes weights of any shape, even larger than the matrix", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Matrix weights = random_matrix(3, 4, 2);
  for (const Matrix& x : {random_matrix(19, 131, 1), random_matrix(1, 2, 1)}) {
    Placed<float> y(device, x.rows, x.columns, Layout::unaligned);
    kernels::stencil(y.view(), Placed<f16>(device, x).view(), Placed<float>(device, weights).view(), 1.5).sync();
    CHECK_HOLDS(y, weighted_neighbours(x, weights, 1.5));
  }
}

TEST_CASE("a stencil takes a rule, which computes in the result's type", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Matrix x = map(random_matrix(19, 131, 1, 1), [](double value) { return 10 * value + 170; });
  Placed<std::int16_t> y(device, 19, 131);
  kernels::stencil(y.view(), Placed<std::uint8_t>(device, x, Layout::transposed).view(), [](const auto& at) {
    return at(-1, 0) + 2 * at(0, -1) + 3 * at(1, 1) - 7 * at(0, 0);
  }).sync();
  CHECK_HOLDS(y, weighted_neighbours(x, Matrix{3, 3, {0, 1, 0, 2, -7, 0, 0, 0, 3}}, 0));
}

}  // namespace
}  // namespace safetile::test
