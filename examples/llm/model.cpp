#include "examples/llm/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>

#include "examples/llm/decode.hpp"
#include "examples/llm/prefill.hpp"

namespace llm {
namespace {

// Enough to keep the tensor cores busy. It bounds the scratch memory of a long prompt.
constexpr std::int64_t prefill_tokens = 512;

template <class... Values>
void expect(bool holds, fmt::format_string<Values...> message, Values&&... values) {
  if (!holds) throw std::invalid_argument(fmt::format(message, std::forward<Values>(values)...));
}

void check_shape(const Shape& shape, std::int64_t frequencies) {
  expect(std::min({shape.vocabulary, shape.hidden, shape.inner, shape.layers, shape.heads, shape.kv_heads,
                   shape.head_size, shape.context}) > 0,
         "every size of a model must be positive");
  expect(shape.context <= std::numeric_limits<std::int32_t>::max(), "a context of {} tokens is too long",
         shape.context);
  expect(shape.head_size % 2 == 0 && shape.head_size <= widest_head,
         "a head has {} features, and only even numbers up to {} are supported", shape.head_size, widest_head);
  expect(shape.heads % shape.kv_heads == 0 && shape.heads / shape.kv_heads <= most_grouped_heads,
         "{} heads share {} kv heads, and only equal groups of up to {} are supported", shape.heads, shape.kv_heads,
         most_grouped_heads);
  expect(2 * frequencies == shape.head_size, "a head of {} features needs half as many frequencies, and has {}",
         shape.head_size, frequencies);
}

template <class T>
class TypedModel final : public Model {
 public:
  TypedModel(const NamedTensors<T>& tensors, const Shape& shape, std::span<const double> frequencies)
      : shape_(shape),
        weights_(arrange(tensors, shape)),
        state_(weights_.embedding.device(), shape, frequencies),
        step_(st::capture(DecodeStep<T>(shape, state_).through(weights_))) {}

  void start(std::span<const std::int32_t> prompt, float temperature, std::uint64_t seed) override {
    check_prompt(prompt);
    expect(std::isfinite(temperature) && temperature >= 0, "the temperature is {}, and must be finite and 0 or more",
           temperature);
    length_ = 0;
    // The last token is left to the first step, which is the only one that needs logits.
    const std::int64_t last = std::ssize(prompt) - 1;
    const auto tokens = st::from_host(state_.token.device(), prompt);
    for (std::int64_t begin = 0; begin < last; begin += prefill_tokens)
      prefill(shape_, weights_, state_, tokens.slice(0, begin, std::min(begin + prefill_tokens, last)), begin).sync();
    st::fill(state_.token, prompt.back()).then(st::fill(state_.position, static_cast<std::int32_t>(last))).sync();
    state_.temperature.set(temperature);
    state_.seed.set(seed);
    length_ = last + 1;
  }

  void step() override {
    expect(length_ > 0, "there is no prompt to continue");
    expect(length_ < shape_.context, "the context of {} tokens is full", shape_.context);
    last_step_ = step_.replay().async();
    ++length_;
  }

  std::int32_t token() override {
    if (last_step_) std::exchange(last_step_, std::nullopt)->get();
    const std::int32_t token = state_.token.to_host().front();
    if (token == no_token)
      throw std::runtime_error("the logits are not finite: the weights are damaged, or overflow this element type");
    return token;
  }

  std::vector<float> logits() override { return state_.logits.to_host(); }

 private:
  void check_prompt(std::span<const std::int32_t> prompt) const {
    expect(!prompt.empty(), "the prompt has no tokens");
    expect(std::ssize(prompt) < shape_.context,
           "the prompt has {} tokens, and must leave room for one more in a context of {}", prompt.size(),
           shape_.context);
    for (const std::int32_t token : prompt) {
      expect(token >= 0 && token < shape_.vocabulary, "the prompt has token {}, and the vocabulary has only {}", token,
             shape_.vocabulary);
    }
  }

  Shape shape_;
  Weights<T> weights_;
  State<T> state_;
  st::Graph step_;
  std::optional<st::Future<>> last_step_;
  std::int64_t length_ = 0;  // Once the queued steps have run.
};

}  // namespace

std::unique_ptr<Model> make_model(const AnyNamedTensors& tensors, const Shape& shape,
                                  std::span<const double> frequencies) {
  check_shape(shape, std::ssize(frequencies));
  return std::visit([&]<class T>(const NamedTensors<T>& typed) -> std::unique_ptr<Model> {
    return std::make_unique<TypedModel<T>>(typed, shape, frequencies);
  }, tensors);
}

}  // namespace llm
