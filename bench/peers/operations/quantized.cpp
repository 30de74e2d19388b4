#include <safetile/kernels/gemm_block_scaled.hpp>
#include <safetile/kernels/gemm_int4.hpp>

#include <cstdint>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {
namespace {

Op<> block_scaled(Arguments& given) {
  return given.with_options(kernels::gemm_block_scaled(given.tensor<2>(0), given.tensor<2, f8e4m3>(1),
                                                       given.tensor<2, float>(2), given.tensor<2, f8e4m3>(3),
                                                       given.tensor<2, float>(4)));
}

Op<> pack_int4(Arguments& given) {
  return kernels::pack_int4(given.tensor<2, std::int32_t>(0), given.tensor<2, std::int8_t>(1));
}

Op<> int4(Arguments& given) {
  return given.with_options(
      kernels::gemm_int4(given.tensor<2>(0), given.tensor<2>(1), given.tensor<2, std::int32_t>(2), given.tensor<2>(3)));
}

const bool registered = add_operation("gemm/block_scaled", block_scaled) && add_operation("pack_int4", pack_int4) &&
                        add_operation("gemm/int4", int4);

}  // namespace
}  // namespace safetile::bench
