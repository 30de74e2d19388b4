// What lasts from one step to the next. All of it is on the device, so a step needs nothing from the host.
#pragma once

#include <safetile/safetile.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "examples/llm/kernels/attend_token.hpp"
#include "examples/llm/shape.hpp"

namespace llm {

/// [context, 2, d], as Rotation reads it. `frequencies` has the angle that each pair of features turns by per token.
inline st::Tensor<float, 3> rotary_table(const st::Device& device, const Shape& shape,
                                         std::span<const double> frequencies) {
  const std::int64_t half = shape.head_size / 2;
  std::vector<float> table(shape.context * 4 * half);
  for (std::int64_t position = 0; position < shape.context; ++position) {
    for (std::int64_t i = 0; i < half; ++i) {
      const double angle = static_cast<double>(position) * frequencies[i];
      const std::int64_t at = position * 4 * half + i;
      table[at] = table[at + half] = static_cast<float>(std::cos(angle));
      table[at + 3 * half] = static_cast<float>(std::sin(angle));
      table[at + 2 * half] = -table[at + 3 * half];
    }
  }
  return st::from_host(device, table, {shape.context, 2, shape.head_size});
}

template <class T>
struct State {
  State(const st::Device& device, const Shape& shape, std::span<const double> frequencies)
      : parts(std::clamp<std::int64_t>(device.processors() / shape.kv_heads, 2, most_parts)),
        turns(rotary_table(device, shape, frequencies)),
        token(st::zeros<std::int32_t>(device, {1})),
        position(st::zeros<std::int32_t>(device, {1})),
        logits(st::zeros<float>(device, {shape.vocabulary})) {
    const std::int64_t slots = st::ceil_div(shape.context, parts) * parts;
    for (std::int64_t layer = 0; layer < shape.layers; ++layer) {
      keys.push_back(st::zeros<T>(device, {shape.kv_heads, slots, shape.head_size}));
      values.push_back(st::zeros<T>(device, {shape.kv_heads, slots, shape.head_size}));
    }
  }

  /// The programs that share the slots of a kv head in a decode step.
  std::int64_t parts;
  st::Tensor<float, 3> turns;
  /// For each layer: [kv heads, slots, d].
  std::vector<st::Tensor<T, 3>> keys;
  std::vector<st::Tensor<T, 3>> values;
  /// The newest token, which is not yet in the cache, and its position.
  st::Tensor<std::int32_t, 1> token;
  st::Tensor<std::int32_t, 1> position;
  st::Tensor<float, 1> logits;
  st::Param<float> temperature;
  st::Param<std::uint64_t> seed;
};

inline constexpr int widest_head = 128;

/// Calls `make.operator()<Width>()` for a tile that holds a head.
st::Op<> with_head_width(const Shape& shape, const auto& make) {
  return shape.head_size <= 64 ? make.template operator()<64>() : make.template operator()<widest_head>();
}

}  // namespace llm
