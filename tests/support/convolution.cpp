#include "tests/support/convolution.hpp"

#include <numeric>

namespace safetile::test {

std::int64_t Convolution::positions(int axis) const {
  std::int64_t count = 0;
  while (count * stride[axis] + (taps[axis] - 1) * dilation[axis] - padding[axis] < size[axis] + padding[axis]) ++count;
  return count;
}

Matrix Convolution::apply(const Matrix& x, const Matrix& w) const {
  const std::int64_t height = positions(0);
  const std::int64_t width = positions(1);
  return generate(images * height * width, outputs, [&](std::int64_t pixel, std::int64_t output) {
    const std::int64_t first_input = output / (outputs / groups) * w.columns;
    double sum = 0;
    for (std::int64_t r = 0; r < taps[0]; ++r) {
      for (std::int64_t s = 0; s < taps[1]; ++s) {
        const std::int64_t row = pixel / width % height * stride[0] - padding[0] + r * dilation[0];
        const std::int64_t column = pixel % width * stride[1] - padding[1] + s * dilation[1];
        if (row < 0 || row >= size[0] || column < 0 || column >= size[1]) continue;
        const auto weights = w.values.begin() + ((output * taps[0] + r) * taps[1] + s) * w.columns;
        const std::int64_t source = (pixel / (width * height) * size[0] + row) * size[1] + column;
        sum = std::inner_product(weights, weights + w.columns, x.values.begin() + source * inputs + first_input, sum);
      }
    }
    return sum;
  });
}

}  // namespace safetile::test
