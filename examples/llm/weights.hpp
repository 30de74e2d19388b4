// The weights of a model: first as flat tensors by name, and then as the views that the kernels read.
#pragma once

#include <safetile/safetile.hpp>

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "examples/llm/shape.hpp"

namespace llm {

namespace st = safetile;

/// A bias or a head's norm that the model lacks is empty.
template <class T>
using Vector = st::View<const T, 1>;

template <class T>
using NamedTensors = std::map<std::string, Vector<T>>;
using AnyNamedTensors = std::variant<NamedTensors<float>, NamedTensors<st::bf16>, NamedTensors<st::f16>>;

template <class T>
struct Linear {
  st::View<const T, 2> matrix;  ///< [outputs, inputs]
  Vector<T> bias;
};

template <class T>
struct Layer {
  Vector<T> attention_norm;
  Linear<T> qkv;
  Vector<T> q_norm;
  Vector<T> k_norm;
  Linear<T> output;
  Vector<T> mlp_norm;
  Linear<T> gate_up;
  Linear<T> down;
};

template <class T>
struct Weights {
  st::View<const T, 2> embedding;
  std::vector<Layer<T>> layers;
  Vector<T> final_norm;
  Linear<T> head;
};

/// With no tensor named "head", the embedding serves as that too.
template <class T>
Weights<T> arrange(const NamedTensors<T>& tensors, const Shape& shape) {
  const auto required = [&](const std::string& name, std::int64_t size) -> Vector<T> {
    const auto found = tensors.find(name);
    if (found == tensors.end() || found->second.size() != size)
      throw std::invalid_argument("the model needs a weight " + name + " of " + std::to_string(size) + " elements");
    return found->second;
  };
  const Vector<T> final_norm = required("final_norm", shape.hidden);
  const auto optional = [&](const std::string& name, std::int64_t size) {
    return tensors.contains(name) ? required(name, size) : final_norm.slice(0, 0, 0);
  };
  const auto linear = [&](const std::string& name, std::int64_t outputs, std::int64_t inputs) {
    return Linear<T>{required(name, outputs * inputs).reshape({outputs, inputs}), optional(name + "_bias", outputs)};
  };
  Weights<T> weights{
      .embedding = linear("embedding", shape.vocabulary, shape.hidden).matrix,
      .layers = {},
      .final_norm = final_norm,
      .head = linear(tensors.contains("head") ? "head" : "embedding", shape.vocabulary, shape.hidden),
  };
  for (std::int64_t i = 0; i < shape.layers; ++i) {
    const std::string layer = std::to_string(i) + ".";
    weights.layers.push_back({
        .attention_norm = required(layer + "attention_norm", shape.hidden),
        .qkv = linear(layer + "qkv", shape.qkv_heads() * shape.head_size, shape.hidden),
        .q_norm = optional(layer + "q_norm", shape.head_size),
        .k_norm = optional(layer + "k_norm", shape.head_size),
        .output = linear(layer + "output", shape.hidden, shape.heads * shape.head_size),
        .mlp_norm = required(layer + "mlp_norm", shape.hidden),
        .gate_up = linear(layer + "gate_up", 2 * shape.inner, shape.hidden),
        .down = linear(layer + "down", shape.hidden, shape.inner),
    });
  }
  return weights;
}

}  // namespace llm
