// What the tests of the kernel library share.
#pragma once

#include <catch2/matchers/catch_matchers_container_properties.hpp>

#include <type_traits>
#include <vector>

#include "tests/kernels/suite.hpp"

namespace safetile::test {

/// A unit in the last place of a narrow type, and a few of a wide one, which also rounds as it computes.
template <class T>
inline constexpr double rounding_of = std::is_same_v<T, bf16>    ? 0x1p-7
                                      : std::is_same_v<T, f16>   ? 0x1p-10
                                      : std::is_same_v<T, float> ? 0x1p-19
                                                                 : 0x1p-46;

struct MatrixCase {
  int rows;
  int columns;
  Layout layout = Layout::aligned;
};

/// The cases for T. Each costs a compilation on each device, so unless the run is full the three types share them out.
template <class T>
std::vector<MatrixCase> share_of(const std::vector<MatrixCase>& cases) {
  if (is_full_run()) return cases;
  std::vector<MatrixCase> share;
  for (std::size_t i = std::is_same_v<T, bf16> ? 0 : std::is_same_v<T, float> ? 1 : 2; i < cases.size(); i += 3) {
    share.push_back(cases[i]);
  }
  return share;
}

}  // namespace safetile::test

/// Checks that making or running an operation throws `Type`, with `text` in its message.
#define CHECK_FAILS(op, Type, text) \
  CHECK_THROWS_MATCHES((op).sync(), Type, Catch::Matchers::MessageMatches(Catch::Matchers::ContainsSubstring(text)))
