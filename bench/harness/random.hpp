#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

namespace safetile::bench {

/// Uniform from -1 to 1. Equal seeds give equal values.
template <class T>
std::vector<T> random_values(unsigned seed, std::size_t count) {
  std::minstd_rand engine(seed);
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return T(std::uniform_real_distribution<float>(-1, 1)(engine)); });
  return values;
}

}  // namespace safetile::bench
