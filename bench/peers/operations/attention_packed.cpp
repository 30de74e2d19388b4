#include <safetile/kernels/packed_attention.hpp>

#include <cstdint>

#include "bench/peers/operations/attention.hpp"

namespace safetile::bench {
namespace {

Op<> packed(Arguments& given) {
  return kernels::packed_attention(given.tensor<3>(0), given.tensor<3>(1), given.tensor<3>(2), given.tensor<3>(3),
                                   given.tensor<1, std::int32_t>(4), take_attention_options(given));
}

const bool registered = add_operation("attention/packed", packed);

}  // namespace
}  // namespace safetile::bench
