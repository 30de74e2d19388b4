#include <safetile/kernels/gated_mlp.hpp>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

double silu(double x) { return x / (1 + std::exp(-x)); }

template <class T, class... Activation>
void check_gated(const Device& device, int m, int n, int k, double (*expected)(double), Activation... activation) {
  CAPTURE(m, n, k);
  const Matrix x = random_matrix(m, k, 1);
  const Matrix gate = random_matrix(k, n, 2);
  const Matrix up = random_matrix(k, n, 3);
  Placed<T> h(device, m, n);
  kernels::gated_mlp(h.view(), Placed<T>(device, x).view(), Placed<T>(device, gate, Layout::transposed).view(),
                     Placed<T>(device, up).view(), activation...)
      .sync();
  CHECK_HOLDS(h, zip(map(product(x, gate), expected), product(x, up), std::multiplies{}), {rounding_of<T>, 1e-30});
}

TEST_CASE("a gated MLP applies SiLU, or a lambda", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gated<bf16>(device, 250, 250, 150, silu);
  check_gated<bf16>(device, 3, 70, 0, silu);
  check_gated<float>(device, 9, 70, 50, silu);
  check_gated<f16>(device, 5, 37, 70, [](double x) { return std::max(x, 0.0); }, [](auto x) { return max(x, 0); });
}

TEST_CASE("a gated MLP that fills a device, and one of nothing") {
  const Device device = Device::best();
  if (is_cuda(device)) check_gated<bf16>(device, 1020, 2040, 200, silu);
  check_gated<bf16>(device, 500, 1000, 70, silu);
  check_gated<bf16>(device, 0, 8, 8, silu);
}

TEST_CASE("a gated MLP refuses shapes that do not fit") {
  const auto x = zeros<float>(Device::reference(), {4, 5});
  auto h = zeros<float>(x.device(), {4, 5});
  CHECK_FAILS(kernels::gated_mlp(h, x, x, x), ShapeError, "gated_mlp: gate has shape [4, 5], and must have [5, 5]");
  CHECK_FAILS(kernels::gated_mlp(h, x, x.transpose(), x), ShapeError, "up has shape [4, 5]");
  CHECK_FAILS(kernels::gated_mlp(h, x, x.transpose(), x.transpose()), ShapeError, "h has shape [4, 5]");
}

}  // namespace
}  // namespace safetile::test
