// The sum and the maximum of a whole tensor.
#include <safetile/kernels/reduce.hpp>

#include <numeric>

#include "tests/library/suite.hpp"

namespace safetile::test {
namespace {

template <class T>
void check_sum_and_max(const Device& device, const Matrix& x, Layout layout) {
  CAPTURE(x.rows, x.columns, layout);
  Placed<T> input(device, x, layout);
  Placed<float> sum(device, 1, 1);
  Placed<T> largest(device, 1, 1);
  kernels::sum(sum.row(), input.view()).then(kernels::max(largest.row(), input.view())).sync();
  CHECK_HOLDS(sum, filled(1, 1, std::accumulate(x.values.begin(), x.values.end(), 0.0)));
  CHECK_HOLDS(largest, filled(1, 1, std::accumulate(x.values.begin(), x.values.end(), double{-infinity}, larger)));
}

/// All negative, so that padding would win a maximum, and with the largest last.
Matrix negative_matrix(int rows, int columns) {
  Matrix x = map(random_matrix(rows, columns, 1), [](double value) { return value - 4; });
  if (!x.values.empty()) x.values.back() = -1;
  return x;
}

TEMPLATE_TEST_CASE("sum and max are exact for any shape and layout", "[sanitize]", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : share_of<TestType>({{3, 12001, Layout::dense},
                                                                {4, 4200, Layout::unaligned},
                                                                {5, 33, Layout::strided},
                                                                {1, 1},
                                                                {0, 5},
                                                                {7, 3, Layout::transposed},
                                                                {5, 0}})) {
    check_sum_and_max<TestType>(device, negative_matrix(rows, columns), layout);
  }
}

TEST_CASE("library max of [-3, -2, -1] is -1") {
  ON_EACH_DEVICE(device);
  auto largest = zeros<int>(device, {});
  kernels::max(largest, from_host(device, std::vector{-3, -2, -1})).sync();
  CHECK(largest.to_host() == std::vector{-1});
}

TEST_CASE("sum and max pass on NaN and infinity") {
  ON_EACH_DEVICE(device);
  for (const double special : std::array<double, 3>{not_a_number, infinity, -infinity}) {
    Matrix x = negative_matrix(3, 12001);
    x.values[20000] = special;
    check_sum_and_max<bf16>(device, x, Layout::dense);
  }
}

TEST_CASE("a sum is added up in the type of its result") {
  const Device device = Device::best();
  auto total = zeros<std::int64_t>(device, {1});
  kernels::sum(total, full<int>(device, {3}, 1 << 30)).sync();
  CHECK(total.to_host() == std::vector{std::int64_t{3} << 30});
}

TEST_CASE("a reduction refuses a result that is not one element") {
  const Device device = Device::reference();
  const auto x = zeros<float>(device, {1, 4});
  auto two = zeros<float>(device, {2});
  CHECK_FAILS(kernels::sum(two, x), ShapeError, "sum: the result has shape [2], and must have one element");
  CHECK_FAILS(kernels::max(two.slice(0, 0, 0), x), ShapeError, "max: the result has shape [0]");
}

TEST_CASE("a sum takes any rank, permuted or broadcast") {
  ON_EACH_DEVICE(device);
  auto total = zeros<double>(device, {});
  const auto x = from_host(device, std::vector<double>{1, 2, 4, 8, 16, 32}, {3, 2});
  kernels::sum(total, x.broadcast_to({5, 3, 2}).permute({2, 0, 1})).sync();
  CHECK(total.to_host() == std::vector{5 * 63.0});
  kernels::sum(total, full<double>(device, {}, 0.1)).sync();
  CHECK(total.to_host() == std::vector{0.1});
}

}  // namespace
}  // namespace safetile::test
