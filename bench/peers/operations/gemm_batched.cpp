#include "bench/peers/operations/gemm.hpp"

namespace safetile::bench {
namespace {

const bool registered = add_operation("gemm/batched", gemm<bf16, bf16, 3>);

}  // namespace
}  // namespace safetile::bench
