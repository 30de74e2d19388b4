// From tokens to vectors, and from logits to the next token.
#pragma once

#include <safetile/random.hpp>

#include <cstdint>

#include "examples/llm/kernels/common.hpp"

namespace llm {

/// Stands for the next token if the logits are not finite.
inline constexpr std::int32_t no_token = -1;
inline constexpr int logits_per_piece = 2048;
inline constexpr int most_pieces = 1024;

template <class T>
const st::Kernel embed{"embed",
                       [](st::Mut<float, 1, 512> x, st::Ref<T, dyn, dyn> table, st::Ref<std::int32_t, dyn> tokens) {
  // Unlike `at`, a tile load has no check, whose faults would take a launch to collect.
  const auto token = st::reshape<>(st::load_tile<1>(tokens, {x.index(0)}));
  x.store(load_floats<512>(table[token], x.index(1)));
}};

// The largest of logits plus Gumbel noise is a draw from their softmax, so sampling needs no sum over the vocabulary.
inline const st::Kernel best_of_each_piece{
    "best_of_each_piece",
    [](st::Mut<float, 1> best_scores, st::Mut<std::int32_t, 1> best_tokens, st::Ref<float, dyn> logits,
       st::Ref<std::int32_t, 1> position, st::Scalar<float> temperature, st::Scalar<std::uint64_t> seed) {
  const st::Index piece = best_scores.index(0);
  auto scores = st::load_tile<logits_per_piece>(logits, {piece}, st::pad(minus_infinity));
  st::if_(temperature > 0, [&] {
    const auto tokens = piece * logits_per_piece + st::iota<logits_per_piece>();
    const auto uniform = st::random::uniform(seed, tokens, st::cast<std::uint64_t>(position.at(0)));
    scores -= temperature * st::log(-st::log(st::max(uniform, 0x1p-25)));
  });
  best_scores.store(st::reduce_max<0>(scores));
  best_tokens.store(st::cast<std::int32_t>(piece * logits_per_piece + st::argmax<0>(scores)));
}};

inline const st::Kernel advance{"advance", [](st::Mut<std::int32_t, 1> token, st::Mut<std::int32_t, 1> position,
                                              st::Ref<float, dyn> best_scores, st::Ref<std::int32_t, dyn> best_tokens) {
  st::require(best_scores.extent(0) <= most_pieces, "the vocabulary is too large");
  const auto scores = st::load_tile<most_pieces>(best_scores, {0}, st::pad(minus_infinity));
  const auto best = st::load_tile<1>(best_tokens, {st::reshape<>(st::argmax<0>(scores))});
  token.store(st::where(st::isfinite(st::reduce_max<0>(scores)), best, no_token));
  position.store(position.load() + 1);
}};

}  // namespace llm
