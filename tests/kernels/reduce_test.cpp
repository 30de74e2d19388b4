// Sums, maxima and row softmax.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

/// Reduces all of `x` along one axis, a tile at a time.
template <class T, int M, int N, int Axis>
void check_reduction(const Device& device, const Matrix& x, Layout layout = Layout::aligned) {
  using Sum = std::conditional_t<std::is_integral_v<T> || std::is_same_v<T, double>, T, float>;
  constexpr int rows = Axis == 0 ? 1 : M;
  constexpr int columns = Axis == 0 ? N : 1;
  static const Kernel kernel{"reduce",
                             [](Mut<Sum, rows, columns> sums, Mut<T, rows, columns> tops, Ref<T, dyn, dyn> in) {
    Tile<Sum, rows, columns> sum = 0;
    Tile<T, rows, columns> top = -1024;
    for (auto step : range(ceil_div(in.extent(Axis), Axis == 0 ? M : N))) {
      const Index row = Axis == 0 ? step : sums.index(0);
      const Index column = Axis == 0 ? sums.index(1) : step;
      const auto tile = load_tile<M, N>(in, {row, column});
      sum = sum + reduce_sum<Axis>(tile);
      top = max(top, reduce_max<Axis>(where(valid_tile<M, N>(in, {row, column}), tile, -1024)));
    }
    sums.store(sum);
    tops.store(top);
  }};
  CAPTURE(M, N, Axis, layout);
  const Matrix expected = reduce(x, Axis, std::plus{});
  Placed<Sum> sums(device, expected.rows, expected.columns);
  Placed<T> tops(device, expected.rows, expected.columns);
  launch(kernel, partition(sums.view()), partition(tops.view()), Placed<T>(device, x, layout).view()).sync();
  CHECK_HOLDS(sums, expected);
  CHECK_HOLDS(tops, reduce(x, Axis, larger));
}

/// All negative, so that padding would win a maximum, and spread so that few maxima are equal.
Matrix negative_matrix(int rows, int columns) {
  return zip(random_matrix(rows, columns, 1, 1), random_matrix(rows, columns, 2, 1),
             [](double a, double b) { return 7 * a + b - 65; });
}

template <class T, int M, int N>
void check_both_axes(const Device& device, Layout layout = Layout::aligned) {
  const Matrix x = negative_matrix(2 * M + 1, 2 * N + 8);
  check_reduction<T, M, N, 0>(device, x, layout);
  check_reduction<T, M, N, 1>(device, x, layout);
}

TEST_CASE("sum and max reduce either axis", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_both_axes<float, 32, 64>(device);
  check_both_axes<float, 32, 64>(device, Layout::transposed);
  check_both_axes<float, 1, 2048>(device);
  check_both_axes<bf16, 64, 128>(device);
  check_both_axes<std::int32_t, 128, 4>(device, Layout::unaligned);
  check_both_axes<double, 8, 32>(device);
}

TEST_CASE("the padded lanes of an odd tile never count in a reduction") {
  ON_EACH_DEVICE(device);
  check_both_axes<float, 3, 100>(device);
  check_both_axes<f16, 48, 96>(device);
  check_both_axes<std::int64_t, 100, 3>(device);
}

TEST_CASE("a NaN is the maximum, wherever it stands") {
  ON_EACH_DEVICE(device);
  const Matrix x = generate(201, 200, [](auto row, auto column) { return row == column ? not_a_number : 6; });
  check_reduction<float, 32, 64, 0>(device, x);
  check_reduction<float, 32, 64, 1>(device, x);
  check_reduction<float, 3, 100, 1>(device, x);
}

TEST_CASE("a tile reduces to one number, which broadcasts back") {
  static const Kernel kernel{"centre", [](Mut<float, 48, 64> z) {
    const auto tile = z.load();
    z.store(tile - reduce_sum<0>(reduce_sum<1>(tile)));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(45, 60, 1);
  Placed<float> z(device, x);
  launch(kernel, partition(z.view())).sync();
  CHECK_HOLDS(z, zip(x, reduce(reduce(x, 1, std::plus{}), 0, std::plus{}), std::minus{}));
}

template <class T, int M, int N>
void check_softmax(const Device& device, int rows, int columns, Layout layout = Layout::aligned) {
  CAPTURE(M, N, rows, columns, layout);
  // Large enough to overflow unless the maximum is taken off.
  const Matrix x = map(random_matrix(rows, columns, 1, 0.5), [](double value) { return value + 100; });
  Placed<T> z(device, rows, columns, layout);
  launch(softmax<T, M, N>, partition(z.view()), Placed<T>(device, x, layout).view()).sync();
  CHECK_HOLDS(z, row_softmax(x), {.relative = sizeof(T) == 2 ? 0x1p-7 : 1e-5});
}

TEST_CASE("row softmax is right for short, long and ragged rows", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_softmax<float, 4, 128>(device, 10, 128);
  check_softmax<float, 4, 128>(device, 10, 77, Layout::unaligned);
  check_softmax<float, 3, 100>(device, 10, 100);
  check_softmax<float, 64, 8>(device, 70, 1);
  check_softmax<bf16, 1, 8192>(device, 3, 8000);
  check_softmax<bf16, 16, 96>(device, 20, 90, Layout::transposed);
}

}  // namespace
}  // namespace safetile::test
