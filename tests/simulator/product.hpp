// Operands whose products are exact in every float type, and their product on the host.
#pragma once

#include <random>
#include <vector>

namespace safetile::detail::gpu::test {

template <class T>
std::vector<T> small_integers(int count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<T> values;
  for (int index = 0; index < count; ++index) values.push_back(static_cast<int>(random() % 9) - 4);
  return values;
}

/// A is [m, k] and B is [n, k], or the other way round where transposed.
template <class T>
std::vector<float> product(const std::vector<T>& a, const std::vector<T>& b, int m, int n, int k,
                           bool a_transposed = false, bool b_transposed = false) {
  const std::vector<float> left(a.begin(), a.end());
  const std::vector<float> right(b.begin(), b.end());
  std::vector<float> c(m * n);
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      for (int step = 0; step < k; ++step) {
        c[row * n + column] += left[a_transposed ? step * m + row : row * k + step] *
                               right[b_transposed ? step * n + column : column * k + step];
      }
    }
  }
  return c;
}

}  // namespace safetile::detail::gpu::test
