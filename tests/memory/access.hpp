// What the tests of memory access share.
#pragma once

#include "tests/kernels/suite.hpp"

namespace safetile::test {

inline constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t smallest = std::numeric_limits<std::int64_t>::min();

inline Matrix one_row(const std::vector<double>& values) { return {1, std::ssize(values), values}; }

/// 0, 1, 2, ... in row-major order.
inline Matrix numbered(std::int64_t rows, std::int64_t columns) {
  return generate(rows, columns, [&](auto row, auto column) { return row * columns + column; });
}

inline std::string at_line(const char* file, int line) { return std::string(file) + ":" + std::to_string(line); }

}  // namespace safetile::test

#define CHECK_FAILS(expression, Type, matcher) CHECK_THROWS_MATCHES(expression, Type, MessageMatches(matcher))
