#include "bench/peers/operations/attention.hpp"

namespace safetile::bench {
namespace {

Op<> forward(Arguments& given) {
  return kernels::attention(given.tensor<4>(0), given.tensor<4>(1), given.tensor<4>(2), given.tensor<4>(3),
                            take_attention_options(given));
}

Op<> with_lse(Arguments& given) {
  return kernels::attention(given.tensor<4>(0), given.tensor<3, float>(1), given.tensor<4>(2), given.tensor<4>(3),
                            given.tensor<4>(4), take_attention_options(given));
}

const bool registered = add_operation("attention", forward) && add_operation("attention/with_lse", with_lse);

}  // namespace
}  // namespace safetile::bench
