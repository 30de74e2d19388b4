// Float64 arithmetic on the host, which kernels are checked against.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace safetile::test {

struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> values{};  ///< Row-major.

  /// An axis of extent 1 broadcasts.
  double operator()(std::int64_t row, std::int64_t column) const {
    return values[(rows == 1 ? 0 : row) * columns + (columns == 1 ? 0 : column)];
  }
};

using Binary = std::function<double(double, double)>;

Matrix generate(std::int64_t rows, std::int64_t columns, const std::function<double(std::int64_t, std::int64_t)>& at);
Matrix filled(std::int64_t rows, std::int64_t columns, double value);
/// Multiples of `unit`, from -8 to 8 times it. With a power of two as the unit, every float type holds them, and f32
/// holds the sums of their products whatever the order: results can be compared exactly.
Matrix random_matrix(std::int64_t rows, std::int64_t columns, unsigned seed, double unit = 0.25);

Matrix map(const Matrix& x, const std::function<double(double)>& apply);
/// Element-wise, with `y` broadcast to the shape of `x`.
Matrix zip(const Matrix& x, const Matrix& y, const Binary& apply);
/// Along an axis, which stays with extent 1.
Matrix reduce(const Matrix& x, int axis, const Binary& apply);
Matrix transposed(const Matrix& x);
Matrix product(const Matrix& a, const Matrix& b);
Matrix row_softmax(const Matrix& x);

/// The larger, or NaN if either is.
double larger(double a, double b);

}  // namespace safetile::test
