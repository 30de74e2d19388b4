// What the tests of the matrix kernels share.
#pragma once

#include "tests/library/suite.hpp"

namespace safetile::test {

/// A real GPU has time for shapes that fill it.
inline bool is_gpu(const Device& device) { return device.name().starts_with("cuda"); }

/// `count` rows of a matrix, from `first` on.
inline Matrix rows_of(const Matrix& x, std::int64_t first, std::int64_t count) {
  return generate(count, x.columns, [&](auto row, auto column) { return x(first + row, column); });
}

}  // namespace safetile::test
