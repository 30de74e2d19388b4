#include <safetile/kernels/decode_attention.hpp>
#include <safetile/kernels/gemv.hpp>

#include <cstdint>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {
namespace {

Op<> gemv(Arguments& given) {
  return given.with_options(kernels::gemv(given.tensor<1>(0), given.tensor<2>(1), given.tensor<1>(2)));
}

Op<> decode(Arguments& given) {
  return given.with_options(kernels::decode_attention(given.tensor<3>(0), given.tensor<3>(1), given.tensor<4>(2),
                                                      given.tensor<4>(3), given.tensor<2, std::int32_t>(4),
                                                      given.tensor<1, std::int32_t>(5)));
}

const bool registered = add_operation("gemv", gemv) && add_operation("decode", decode);

}  // namespace
}  // namespace safetile::bench
