// Inputs for the kernels that work on whole rows.
#pragma once

#include "tests/library/suite.hpp"

namespace safetile::test {

/// Longer than any one tile, and not a whole number of pieces or of vectors.
inline constexpr int looped_width = 16384 + 8192 + 77;

template <class T>
std::vector<MatrixCase> row_cases() {
  return share_of<T>({{2, looped_width, Layout::dense},
                      {1, 1},
                      {67, 30, Layout::strided},
                      {7, 768},
                      {5, 131, Layout::unaligned},
                      {2, 8192},
                      {0, 768},
                      {9, 100, Layout::transposed},
                      {3, 0, Layout::strided}});
}

/// Rows of zeros with, in turn: nothing but -inf until the last element, one NaN, one +inf, and only -inf.
inline Matrix special_rows(int columns) {
  return generate(4, columns, [&](std::int64_t row, std::int64_t column) -> double {
    if (row == 0) return column + 1 < columns ? -infinity : 0;
    if (row == 3) return -infinity;
    return column != columns / 2 ? 0 : row == 1 ? not_a_number : infinity;
  });
}

}  // namespace safetile::test
