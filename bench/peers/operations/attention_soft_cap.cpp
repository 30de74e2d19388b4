#include <safetile/fast_math.hpp>

#include "bench/peers/operations/attention.hpp"

namespace safetile::bench {
namespace {

Op<> soft_capped(Arguments& given) {
  const auto cap_at_30 = [](auto score, const auto& /*at*/) { return 30 * fast::tanh(score * (1.0 / 30)); };
  return kernels::attention(given.tensor<4>(0), given.tensor<4>(1), given.tensor<4>(2), given.tensor<4>(3),
                            take_attention_options(given), cap_at_30);
}

const bool registered = add_operation("attention/soft_cap", soft_capped);

}  // namespace
}  // namespace safetile::bench
