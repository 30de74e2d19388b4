#include <safetile/kernels/cumulative_sum.hpp>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

template <class Y, class T>
void check_cumulative_sum(const Device& device, int rows, int columns, Layout layout = Layout::aligned) {
  CAPTURE(rows, columns, layout);
  const Matrix x = random_matrix(rows, columns, 1, 1);
  Matrix sums = x;
  for (std::size_t i = 0; i < sums.values.size(); ++i) sums.values[i] += i % columns > 0 ? sums.values[i - 1] : 0;
  Placed<Y> y(device, rows, columns, layout);
  kernels::cumulative_sum(y.view(), Placed<T>(device, x, layout).view()).sync();
  CHECK_HOLDS(y, sums);
}

TEST_CASE("cumulative_sum takes short, ragged and empty rows with any strides", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_cumulative_sum<bf16, bf16>(device, 70, 3, Layout::strided);
  check_cumulative_sum<bf16, bf16>(device, 5, 1001, Layout::unaligned);
  check_cumulative_sum<bf16, bf16>(device, 0, 3, Layout::strided);
}

TEST_CASE("cumulative_sum adds in the result's type, and shares out a long row", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_cumulative_sum<std::int32_t, std::int8_t>(device, 2, 16500);
}

TEST_CASE("cumulative_sum gives each of many long rows one program") {
  check_cumulative_sum<std::int32_t, std::int8_t>(Device::best(), 128, 16385);
}

TEST_CASE("cumulative_sum refuses a result of another shape") {
  auto y = zeros<bf16>(Device::reference(), {2, 3});
  CHECK_THROWS_MATCHES(kernels::cumulative_sum(y, zeros<bf16>(y.device(), {2, 4})), ShapeError,
                       MessageMatches(ContainsSubstring("y has shape [2, 3], and must have [2, 4]")));
}

}  // namespace
}  // namespace safetile::test
