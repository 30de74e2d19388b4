#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace llm {

/// The sizes of a model. engine.py has the same fields.
struct Shape {
  std::int64_t vocabulary;
  std::int64_t hidden;
  std::int64_t inner;  ///< Of the MLP.
  std::int64_t layers;
  std::int64_t heads;
  std::int64_t kv_heads;
  std::int64_t head_size;
  std::int64_t context;  ///< The most tokens of a prompt and its continuation together.
  double epsilon;

  /// The queries, keys and values of one token are neighbours, in that order.
  std::int64_t qkv_heads() const { return heads + 2 * kv_heads; }
  /// Turns the product of a query and a key into a score in powers of two.
  double log2_scale() const { return std::numbers::log2e / std::sqrt(static_cast<double>(head_size)); }
};

}  // namespace llm
