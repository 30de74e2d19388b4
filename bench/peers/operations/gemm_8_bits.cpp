#include <cstdint>

#include "bench/peers/operations/gemm.hpp"

namespace safetile::bench {
namespace {

const bool registered =
    add_operation("gemm/fp8", gemm<bf16, f8e4m3>) && add_operation("gemm/int8", gemm<std::int32_t, std::int8_t>);

}  // namespace
}  // namespace safetile::bench
