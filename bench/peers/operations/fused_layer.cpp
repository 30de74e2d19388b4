#include "bench/peers/operations/operation.hpp"
#include "bench/pipelines.hpp"

namespace safetile::bench {
namespace {

Op<> fused_layer(Arguments& given) {
  return fuse(pipelines::layer_in_four(given.tensor<2>(0), given.tensor<2>(1), given.tensor<2>(2), given.tensor<1>(3),
                                       given.tensor<2>(4)));
}

const bool registered = add_operation("fused_layer", fused_layer);

}  // namespace
}  // namespace safetile::bench
