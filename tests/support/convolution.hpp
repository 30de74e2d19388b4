// A direct convolution in float64, which conv2d is checked against.
#pragma once

#include <array>
#include <cstdint>

#include "tests/support/matrix.hpp"

namespace safetile::test {

/// Pairs are for the height, and then the width. As a Matrix, a tensor has a row for each pixel or tap.
struct Convolution {
  std::int64_t images = 1;
  std::array<std::int64_t, 2> size{};
  std::int64_t inputs = 1;  ///< Of all groups, as are the outputs.
  std::int64_t outputs = 1;
  std::array<std::int64_t, 2> taps{3, 3};
  std::array<int, 2> stride{1, 1};
  std::array<int, 2> padding{1, 1};
  std::array<int, 2> dilation{1, 1};
  int groups = 1;

  /// The extent of the result's height or width, found by moving a filter until it sticks out.
  std::int64_t positions(int axis) const;
  Matrix apply(const Matrix& x, const Matrix& w) const;
};

}  // namespace safetile::test
