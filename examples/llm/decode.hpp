// One decode step: from the newest token to the next, in six launches a layer.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "examples/llm/kernels/attend_token.hpp"
#include "examples/llm/kernels/project.hpp"
#include "examples/llm/kernels/tokens.hpp"
#include "examples/llm/state.hpp"
#include "examples/llm/weights.hpp"

namespace llm {

/// Builds the step's operation, which keeps the scratch tensors alive.
template <class T>
class DecodeStep {
 public:
  DecodeStep(const Shape& shape, State<T>& state) : shape_(shape), state_(state) {}

  st::Op<> through(const Weights<T>& weights) {
    std::vector<st::Op<>> steps;
    steps.push_back(
        st::launch(embed<T>, st::partition(residual_.reshape({1, shape_.hidden})), weights.embedding, state_.token));
    for (std::int64_t i = 0; i < shape_.layers; ++i) {
      const Layer<T>& layer = weights.layers[i];
      steps.push_back(project(qkv_, layer.qkv, layer.attention_norm));
      steps.push_back(attend(layer, state_.keys[i], state_.values[i]));
      steps.push_back(join());
      steps.push_back(add_to_residual(layer.output, attended_));
      steps.push_back(gate(layer.gate_up, layer.mlp_norm));
      steps.push_back(add_to_residual(layer.down, inner_));
    }
    steps.push_back(project(state_.logits, weights.head, weights.final_norm));
    steps.push_back(choose_token());
    return st::sequence(std::move(steps));
  }

 private:
  template <class... Arguments>
  st::Op<> launch_either(const auto& for_gpu, const auto& for_cpu, Arguments&&... arguments) const {
    if (device_.shared_bytes() == 0) return st::launch(for_cpu, std::forward<Arguments>(arguments)...);
    return st::launch(for_gpu, std::forward<Arguments>(arguments)...).with(projection_options);
  }

  st::Op<> project(st::Tensor<float, 1>& y, const Linear<T>& linear, const Vector<T>& norm) {
    return launch_either(normed_projection<T, normed_walk>, normed_projection<T, cpu_walk>, st::partition(y),
                         linear.matrix, linear.bias, residual_, norm, shape_.epsilon);
  }

  st::Op<> gate(const Linear<T>& gate_up, const Vector<T>& norm) {
    return launch_either(gated_projection<T, gated_walk>, gated_projection<T, cpu_walk>, st::partition(inner_),
                         gate_up.matrix.reshape({2, shape_.inner, shape_.hidden}),
                         gate_up.bias.reshape({2, gate_up.bias.size() / 2}), residual_, norm, shape_.epsilon);
  }

  st::Op<> add_to_residual(const Linear<T>& linear, const st::Tensor<T, 1>& x) {
    return launch_either(residual_projection<T, residual_walk>, residual_projection<T, cpu_walk>,
                         st::partition(residual_), linear.matrix, linear.bias, x);
  }

  st::Op<> attend(const Layer<T>& layer, st::Tensor<T, 3>& keys, st::Tensor<T, 3>& values) {
    const std::int64_t kv_heads = shape_.kv_heads;
    const std::int64_t group = shape_.heads / kv_heads;
    const std::int64_t size = shape_.head_size;
    const std::int64_t parts = state_.parts;
    const auto heads = [&](std::int64_t first, std::int64_t each) {
      return qkv_.slice(0, first * size, (first + kv_heads * each) * size).reshape({kv_heads, each, size});
    };
    const auto dealt = [&](st::Tensor<T, 3>& cache) {
      return cache.reshape({kv_heads, cache.extent(1) / parts, parts, size}).permute({0, 2, 1, 3});
    };
    const auto launch = [&](const auto& kernel) {
      return st::launch(kernel, st::partition(means_.reshape({kv_heads, group, parts, size}).permute({0, 2, 1, 3})),
                        st::partition(log_totals_.reshape({kv_heads, group, parts}).transpose()),
                        st::partition(dealt(keys)), st::partition(dealt(values)), heads(0, group),
                        heads(shape_.heads, 1), heads(shape_.heads + kv_heads, 1), layer.q_norm, layer.k_norm,
                        state_.turns, state_.position, shape_.epsilon, shape_.log2_scale())
          .with({.warps = 8});
    };
    return with_head_width(shape_, [&]<int Width> {
      // Each tile costs a wait for memory, so it is long if the keys and values leave some shared memory to spare.
      constexpr int many_keys = 256 / sizeof(T);
      const bool fits = device_.shared_bytes() >= 3 * many_keys * Width * static_cast<int>(sizeof(T));
      return fits ? launch(attend_token<T, many_keys, Width>) : launch(attend_token<T, 32, Width>);
    });
  }

  st::Op<> join() {
    return st::launch(join_parts<T>, st::partition(attended_.reshape({shape_.heads, shape_.head_size})), means_,
                      log_totals_)
        .with({.warps = 1});
  }

  st::Op<> choose_token() {
    const std::int64_t pieces = st::ceil_div(shape_.vocabulary, logits_per_piece);
    auto scores = st::temporary<float>(device_, {pieces});
    auto tokens = st::temporary<std::int32_t>(device_, {pieces});
    return st::launch(best_of_each_piece, st::partition(scores), st::partition(tokens), state_.logits, state_.position,
                      state_.temperature, state_.seed)
        .then(st::launch(advance, st::partition(state_.token), st::partition(state_.position), scores, tokens));
  }

  Shape shape_;
  State<T>& state_;
  st::Device device_ = state_.token.device();
  st::Tensor<float, 1> residual_ = st::zeros<float>(device_, {shape_.hidden});
  st::Tensor<float, 1> qkv_ = st::zeros<float>(device_, {shape_.qkv_heads() * shape_.head_size});
  st::Tensor<float, 3> means_ = st::zeros<float>(device_, {shape_.heads, state_.parts, shape_.head_size});
  st::Tensor<float, 2> log_totals_ = st::zeros<float>(device_, {shape_.heads, state_.parts});
  st::Tensor<T, 1> attended_ = st::zeros<T>(device_, {shape_.heads * shape_.head_size});
  st::Tensor<T, 1> inner_ = st::zeros<T>(device_, {shape_.inner});
};

}  // namespace llm
