// Attention in float64. Tensors of [batch, heads, length, head size] are matrices with a row for each token.
#pragma once

#include <functional>

#include "tests/products/suite.hpp"

namespace safetile::test {

struct Heads {
  int batch;
  int heads;
  int kv_heads;
  int queries;
  int keys;
  int width;
  bool causal = false;

  double scale() const { return 1 / std::sqrt(width); }
  Matrix random_q(unsigned seed) const { return random_matrix(std::int64_t{batch} * heads * queries, width, seed); }
  Matrix random_k(unsigned seed) const { return random_matrix(std::int64_t{batch} * kv_heads * keys, width, seed); }
  /// Heads are counted through the whole batch.
  std::int64_t first_key(int head) const { return std::int64_t{head} / (heads / kv_heads) * keys; }

  template <class T>
  View<T, 4> like_q(Placed<T>& x) const {
    return x.view().reshape({batch, heads, queries, width});
  }
  template <class T>
  View<T, 4> like_k(Placed<T>& x) const {
    return x.view().reshape({batch, kv_heads, keys, width});
  }
};

/// Of a scaled score, its head, its query and its key.
using ScoreRule = std::function<double(double, int, std::int64_t, std::int64_t)>;

struct Weights {
  Matrix weights;
  Matrix log_sums;
};

inline Weights weights_of(const Heads& size, const Matrix& q, const Matrix& k, int head, const ScoreRule& rule = {}) {
  const Matrix products = product(rows_of(q, std::int64_t{head} * size.queries, size.queries),
                                  transposed(rows_of(k, size.first_key(head), size.keys)));
  const Matrix powers = generate(size.queries, size.keys, [&](auto query, auto key) {
    const double score = products(query, key) * size.scale();
    if (size.causal && key > query + size.keys - size.queries) return 0.0;
    return std::exp(rule ? rule(score, head % size.heads, query, key) : score);
  });
  const Matrix sums = size.keys == 0 ? filled(size.queries, 1, 0) : reduce(powers, 1, std::plus{});
  return {zip(powers, sums, [](double power, double sum) { return sum == 0 ? 0 : power / sum; }),
          map(sums, [](double sum) { return std::log(sum); })};
}

inline void append(Matrix& to, const Matrix& rows) {
  to.rows += rows.rows;
  to.columns = rows.columns;
  to.values.insert(to.values.end(), rows.values.begin(), rows.values.end());
}

struct Expected {
  Matrix o;
  Matrix lse;
};

inline Expected expected_attention(const Heads& size, const Matrix& q, const Matrix& k, const Matrix& v,
                                   const ScoreRule& rule = {}) {
  Expected expected;
  for (int head = 0; head < size.batch * size.heads; ++head) {
    const Weights found = weights_of(size, q, k, head, rule);
    append(expected.o, product(found.weights, rows_of(v, size.first_key(head), size.keys)));
    append(expected.lse, found.log_sums);
  }
  return expected;
}

/// The weights and the result are each rounded to T, and the values reach 2.
template <class T>
inline constexpr Tolerance attention_tolerance{.relative = rounding_of<T>, .absolute = rounding_of<T>};

}  // namespace safetile::test
