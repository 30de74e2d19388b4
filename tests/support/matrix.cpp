#include "tests/support/matrix.hpp"

#include <cmath>
#include <random>

namespace safetile::test {

Matrix generate(std::int64_t rows, std::int64_t columns, const std::function<double(std::int64_t, std::int64_t)>& at) {
  Matrix result{rows, columns};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) result.values.push_back(at(row, column));
  }
  return result;
}

Matrix filled(std::int64_t rows, std::int64_t columns, double value) {
  return {rows, columns, std::vector<double>(rows * columns, value)};
}

Matrix random_matrix(std::int64_t rows, std::int64_t columns, unsigned seed, double unit) {
  std::mt19937 random(seed);
  return generate(rows, columns, [&](auto, auto) { return (static_cast<int>(random() % 17) - 8) * unit; });
}

Matrix map(const Matrix& x, const std::function<double(double)>& apply) {
  return generate(x.rows, x.columns, [&](auto row, auto column) { return apply(x(row, column)); });
}

Matrix zip(const Matrix& x, const Matrix& y, const Binary& apply) {
  return generate(x.rows, x.columns, [&](auto row, auto column) { return apply(x(row, column), y(row, column)); });
}

Matrix reduce(const Matrix& x, int axis, const Binary& apply) {
  if (axis == 0) return transposed(reduce(transposed(x), 1, apply));
  return generate(x.rows, 1, [&](auto row, auto) {
    double total = x(row, 0);
    for (std::int64_t column = 1; column < x.columns; ++column) total = apply(total, x(row, column));
    return total;
  });
}

Matrix transposed(const Matrix& x) {
  return generate(x.columns, x.rows, [&](auto row, auto column) { return x(column, row); });
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix c = filled(a.rows, b.columns, 0);
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t k = 0; k < a.columns; ++k) {
      const double factor = a(row, k);
      for (std::int64_t column = 0; column < b.columns; ++column) {
        c.values[row * c.columns + column] += factor * b.values[k * b.columns + column];
      }
    }
  }
  return c;
}

Matrix row_softmax(const Matrix& x) {
  const Matrix weights = zip(x, reduce(x, 1, larger), [](double value, double top) { return std::exp(value - top); });
  return zip(weights, reduce(weights, 1, std::plus{}), std::divides{});
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace safetile::test
