// What the tests of the matrix kernels share.
#pragma once

#include "tests/library/suite.hpp"

namespace safetile::test {

/// `count` rows of a matrix, from `first` on.
inline Matrix rows_of(const Matrix& x, std::int64_t first, std::int64_t count) {
  return generate(count, x.columns, [&](auto row, auto column) { return x(first + row, column); });
}

}  // namespace safetile::test
