#pragma once

#include <safetile/kernels/attention.hpp>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {

inline kernels::AttentionOptions take_attention_options(Arguments& given) {
  return {.causal = given.take("causal") != 0, .options = given.take_options()};
}

}  // namespace safetile::bench
