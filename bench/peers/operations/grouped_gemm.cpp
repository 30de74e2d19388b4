#include <safetile/kernels/grouped_gemm.hpp>

#include <cstdint>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {
namespace {

Op<> grouped(Arguments& given) {
  return given.with_options(kernels::grouped_gemm(given.tensor<2>(0), given.tensor<2>(1), given.tensor<3>(2),
                                                  given.tensor<1, std::int32_t>(3)));
}

const bool registered = add_operation("gemm/grouped", grouped);

}  // namespace
}  // namespace safetile::bench
