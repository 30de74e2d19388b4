#include "bench/peers/operations/gemm.hpp"

namespace safetile::bench {
namespace {

// PyTorch has no such type, and holds the same bits as floats.
View<tf32, 2> as_tf32(const TensorData* floats) {
  const TensorData tensor{floats->storage, detail::dtype_of<tf32>, floats->layout};
  return as<tf32, 2>(&tensor);
}

Op<> gemm_tf32(Arguments& given) {
  return kernels::gemm(given.tensor<2, float>(0), as_tf32(given.data(1)), as_tf32(given.data(2)),
                       given.take_gemm_options());
}

const bool registered = add_operation("gemm/tf32", gemm_tf32);

}  // namespace
}  // namespace safetile::bench
