#include <safetile/kernels/gemv.hpp>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

template <class T, class Y = float>
void check_gemv(const Device& device, int rows, int depth, Layout layout = Layout::aligned) {
  CAPTURE(rows, depth, layout);
  const double unit = std::is_integral_v<T> ? 15 : 0.25;
  const Matrix a = random_matrix(rows, depth, 1, unit);
  const Matrix x = random_matrix(1, depth, 2, unit);
  const Layout of_vectors = layout == Layout::unaligned ? Layout::strided : Layout::aligned;
  Placed<Y> y(device, 1, rows, of_vectors);
  kernels::gemv(y.row(), Placed<T>(device, a, layout).view(), Placed<T>(device, x, of_vectors).row()).sync();
  CHECK_HOLDS(y, product(x, transposed(a)));
}

TEST_CASE("gemv takes wide, narrow and transposed matrices", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gemv<bf16>(device, 9, 1100);
  check_gemv<bf16>(device, 70, 130, Layout::unaligned);
  check_gemv<bf16>(device, 300, 50, Layout::transposed);
  check_gemv<std::int8_t, std::int32_t>(device, 37, 400);
}

TEST_CASE("gemv splits a long sum, and gives the same bits on every run") {
  ON_EACH_DEVICE(device);
  check_gemv<bf16>(device, 1, 70001);
  check_gemv<bf16>(device, 300, 700, Layout::transposed);
  Placed<bf16> a(device, random_matrix(300, 700, 1, 0.1), Layout::transposed);
  Placed<bf16> x(device, map(random_matrix(1, 700, 2), [](double power) { return std::exp(4 * power); }));
  const auto run = [&] {
    auto y = zeros<float>(device, {300});
    kernels::gemv(y, a.view(), x.row()).sync();
    return y.to_host();
  };
  CHECK(run() == run());
}

TEST_CASE("gemv of a matrix that fills a device") {
  const Device device = Device::best();
  const int size = is_cuda(device) ? 4100 : 600;
  check_gemv<bf16>(device, size, size + 3);
  check_gemv<bf16>(device, size + 3, size, Layout::transposed);
}

TEST_CASE("gemv takes empty matrices, and refuses vectors that do not fit") {
  const Device device = Device::best();
  check_gemv<bf16>(device, 0, 5);
  check_gemv<bf16>(device, 5, 0);
  auto y = zeros<float>(device, {4});
  const auto a = zeros<bf16>(device, {4, 5});
  CHECK_FAILS(kernels::gemv(y, a, zeros<bf16>(device, {4})), ShapeError, "gemv: x has shape [4], and must have [5]");
  CHECK_FAILS(kernels::gemv(y, a.transpose(), zeros<bf16>(device, {4})), ShapeError, "gemv: y has shape [4]");
}

}  // namespace
}  // namespace safetile::test
