// What the tests of kernels whose lanes are threads share.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <safetile/ported.hpp>

#include <bit>
#include <random>
#include <vector>

#include "tests/support/devices.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

/// From `low` to `high`, both included.
inline Ints random_ints(int count, int low, int high, unsigned seed = 1) {
  std::mt19937 random(seed);
  Ints values(count);
  for (int& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}

template <class Function>
Ints tabulate(int count, Function function) {
  Ints values;
  for (int i = 0; i < count; ++i) values.push_back(function(i));
  return values;
}

/// Each element's position in row-major order.
template <int... S>
Tile<std::int64_t, S...> threads() {
  return reshape<S...>(iota<(S * ...)>());
}

/// A warp for every 32 lanes, as a port asks for.
constexpr Options warps_for(int lanes) {
  return {.warps = static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes + 31) / 32))};
}

}  // namespace safetile::testing
