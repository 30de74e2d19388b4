#include "bench/peers/operations/gemm.hpp"

namespace safetile::bench {
namespace {

const bool registered = add_operation("gemm/bf16", gemm<bf16, bf16>);

}  // namespace
}  // namespace safetile::bench
