// Puts tokens of the prompt into the cache, many at a time, so that the weights are read once for them all.
#pragma once

#include <safetile/kernels/gemm.hpp>

#include <cstdint>
#include <utility>
#include <vector>

#include "examples/llm/kernels/attend_prompt.hpp"
#include "examples/llm/kernels/rows.hpp"
#include "examples/llm/kernels/tokens.hpp"
#include "examples/llm/state.hpp"
#include "examples/llm/weights.hpp"

namespace llm {

template <class T>
st::Op<> multiply(const st::View<float, 2>& y, const Linear<T>& linear, const st::Tensor<T, 2>& x) {
  st::Op<> product = st::kernels::gemm(y, x, linear.matrix.transpose());
  if (linear.bias.size() == 0) return product;
  return std::move(product).then(st::launch(add_bias<T>, st::partition(y), linear.bias));
}

/// The first of `tokens` has the position `begin`, and those before it are in the cache.
template <class T>
st::Op<> prefill(const Shape& shape, const Weights<T>& weights, State<T>& state,
                 const st::View<const std::int32_t, 1>& tokens, std::int64_t begin) {
  const st::Device device = tokens.device();
  const std::int64_t count = tokens.size();
  const std::int64_t end = begin + count;
  auto residual = st::temporary<float>(device, {count, shape.hidden});
  auto change = st::temporary<float>(device, {count, shape.hidden});
  auto normed = st::temporary<T>(device, {count, shape.hidden});
  auto qkv = st::temporary<float>(device, {count, shape.qkv_heads() * shape.head_size});
  auto queries = st::temporary<T>(device, {count, shape.heads, shape.head_size});
  auto attended = st::temporary<T>(device, {count, shape.heads * shape.head_size});
  auto gate_up = st::temporary<float>(device, {count, 2 * shape.inner});
  auto inner = st::temporary<T>(device, {count, shape.inner});

  const auto attended_heads = attended.reshape({count, shape.heads, shape.head_size});
  const auto heads = [&](std::int64_t first, std::int64_t number) {
    return qkv.reshape({count, shape.qkv_heads(), shape.head_size}).slice(1, first, first + number);
  };
  const auto new_slots = [&](st::Tensor<T, 3>& cache) { return cache.slice(1, begin, end).permute({1, 0, 2}); };
  const auto normalize = [&](const Vector<T>& norm) {
    return st::launch(normalize_rows<T>, st::partition(normed), residual, norm, shape.epsilon);
  };
  const auto add_product = [&](const Linear<T>& linear, const st::Tensor<T, 2>& x) {
    return multiply<T>(change, linear, x).then(st::launch(add_rows, st::partition(residual), change));
  };

  std::vector<st::Op<>> steps;
  steps.push_back(st::launch(embed<T>, st::partition(residual), weights.embedding, tokens));
  for (std::int64_t i = 0; i < shape.layers; ++i) {
    const Layer<T>& layer = weights.layers[i];
    steps.push_back(normalize(layer.attention_norm));
    steps.push_back(multiply<T>(qkv, layer.qkv, normed));
    steps.push_back(st::launch(round_heads<T>, st::partition(new_slots(state.values[i])),
                               heads(shape.heads + shape.kv_heads, shape.kv_heads)));
    steps.push_back(with_head_width(shape, [&]<int Width> {
      const auto turns = state.turns.slice(0, begin, end);
      return st::launch(rotate_heads<T, Width>, st::partition(new_slots(state.keys[i])),
                        heads(shape.heads, shape.kv_heads), layer.k_norm, turns, shape.epsilon)
          .then(st::launch(rotate_heads<T, Width>, st::partition(queries), heads(0, shape.heads), layer.q_norm, turns,
                           shape.epsilon))
          .then(st::launch(attend_prompt<T, Width>, st::partition(attended_heads.permute({1, 0, 2})),
                           queries.permute({1, 0, 2}), state.keys[i].slice(1, 0, end), state.values[i].slice(1, 0, end),
                           shape.log2_scale()));
    }));
    steps.push_back(add_product(layer.output, attended));
    steps.push_back(normalize(layer.mlp_norm));
    steps.push_back(multiply<T>(gate_up, layer.gate_up, normed));
    steps.push_back(st::launch(gate_rows<T>, st::partition(inner), gate_up.slice(1, 0, shape.inner),
                               gate_up.slice(1, shape.inner, 2 * shape.inner)));
    steps.push_back(add_product(layer.down, inner));
  }
  return st::sequence(std::move(steps));
}

}  // namespace llm
