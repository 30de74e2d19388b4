#pragma once

#include <safetile/kernels/gemm.hpp>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {

template <class Result, class Operand, int Rank = 2>
Op<> gemm(Arguments& given) {
  return kernels::gemm(given.tensor<Rank, Result>(0), given.tensor<Rank, Operand>(1), given.tensor<Rank, Operand>(2),
                       given.take_gemm_options());
}

}  // namespace safetile::bench
