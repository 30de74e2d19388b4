#include <safetile/kernels/gated_mlp.hpp>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {
namespace {

Op<> gated_mlp(Arguments& given) {
  return given.with_options(
      kernels::gated_mlp(given.tensor<2>(0), given.tensor<2>(1), given.tensor<2>(2), given.tensor<2>(3)));
}

const bool registered = add_operation("gated_mlp", gated_mlp);

}  // namespace
}  // namespace safetile::bench
