#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "examples/llm/shape.hpp"
#include "examples/llm/weights.hpp"

namespace llm {

/// A Llama or Qwen3 model that continues one sequence of tokens. It throws std::invalid_argument for what it refuses.
class Model {
 public:
  virtual ~Model() = default;

  /// Forgets the last sequence, and reads a prompt. At a temperature of 0, each token will be the likeliest.
  virtual void start(std::span<const std::int32_t> prompt, float temperature, std::uint64_t seed) = 0;
  /// Queues the making of one more token, as one replay of a graph, and does not wait for it.
  virtual void step() = 0;
  /// Waits for the newest token.
  virtual std::int32_t token() = 0;
  /// Those that it was chosen from.
  virtual std::vector<float> logits() = 0;
};

/// The model shares the tensors, and runs on their device. `frequencies` has the rotary angle of each pair of a head's
/// features, per token.
std::unique_ptr<Model> make_model(const AnyNamedTensors& tensors, const Shape& shape,
                                  std::span<const double> frequencies);

}  // namespace llm
