#include <safetile/kernels.hpp>

#include <cstdint>
#include <vector>

#include "tests/amd/compiler.hpp"
#include "tests/support/devices.hpp"

namespace safetile::test {
namespace {

using namespace detail::library;
using Id = std::int64_t;
using Kernels = std::vector<const detail::KernelBase*>;

template <class T, int Depth, class C = bf16>
const auto& gemm_of = Gemm<T, 2, 128, 128, Depth>::template whole<Unchanged, C>;

using Add = decltype([](auto x, auto y) { return x + y; });
using Blur = decltype([](const auto& at) { return at(0, -1) + at(0, 1); });

Kernels library_kernels() {
  using Forward = Attention<bf16, 128, 32, 128>;
  using Backward = AttentionBackward<bf16, 64, 32, 64>;
  return {
      &gemm_of<bf16, 64>,
      &gemm_of<f16, 64>,
      &gemm_of<f8e4m3, 128>,
      &gemm_of<f8e5m2, 128>,
      &gemm_of<std::int8_t, 128, int>,
      &gemm_of<float, 32, float>,
      &gemm_of<tf32, 32, float>,
      &Gemm<double, 2, 64, 64, 16>::whole<Unchanged, double>,
      &Gemm<bf16, 2, 16, 64, 256>::part,
      &join_splits_kernel<Unchanged, bf16, 2, float>,
      &gemv_kernel<bf16, bf16, 4, 1024>,
      &grouped_gemm_kernel<bf16, bf16, 128, 128, 64>,
      &gated_mlp_kernel<Silu<bf16>, bf16, bf16, 128, 64, 64>,
      &gemm_block_scaled_kernel<bf16, f8e4m3, 128, 128>,
      &pack_int4_kernel<std::uint32_t>,
      &gemm_int4_kernel<bf16, bf16, std::uint32_t, 16, 128, 128>,
      &Forward::full<NoRule>,
      &Forward::causal<NoRule>,
      &packed_attention_kernel<PackedAttention<f16, 64, 64, 64, NoRule>, true>,
      &attention_sums_kernel<bf16, 64>,
      &Backward::by_queries_causal,
      &Backward::by_keys_causal,
      &decode_attention_kernel<bf16, 64>,
      &join_attention_kernel<bf16, 4, 8, 64>,
      &Map<Add, float, 2048>::kernel<float, float>,
      &softmax_kernel<bf16, 4, 1024>,
      &long_softmax_kernel<float>,
      &rms_norm_kernel<f16, f16, 4, 1024>,
      &long_rms_norm_kernel<bf16, bf16>,
      &layer_norm_kernel<bf16, bf16, 4, 1024>,
      &long_layer_norm_kernel<double, double>,
      &layer_norm_backward_kernel<bf16, bf16, 4, 1024>,
      &long_layer_norm_backward_kernel<bf16, bf16>,
      &join_gradients_kernel<bf16, float>,
      &reduction_kernel<Summing, float, float, dyn>,
      &variance_kernel<float, f16, 4, 1024>,
      &long_variance_kernel<float, float>,
      &piece_moments_kernel<float>,
      &joined_variance_kernel<float, float>,
      &cumulative_sum_kernel<float, float, 4, 1024>,
      &long_cumulative_sum_kernel<Id, int>,
      &piece_totals_kernel<float, float>,
      &piece_cumulative_sum_kernel<float, float>,
      &cross_entropy_kernel<bf16, Id, 4, 1024>,
      &long_cross_entropy_kernel<bf16, Id>,
      &histogram_kernel<int, int, 4096>,
      &wide_histogram_kernel<Id, int>,
      &dense_dropout_kernel<bf16>,
      &strided_dropout_kernel<float>,
      &embedding_kernel<bf16, Id, 16, 256>,
      &rotary_embedding_kernel<bf16, float>,
      &stencil_kernel<float, float, Blur>,
      &weighted_stencil_kernel<float, float, float>,
      &transpose_kernel<bf16>,
      &copy_rows_kernel<bf16, 16, 128>,
  };
}

TEST_CASE("the library's kernels become code objects") {
  const std::size_t position = GENERATE(0, 1, 2, 3);
  const std::string target = amd_targets[position];
  skip_without_compiler(target);
  const Kernels kernels = library_kernels();
  // Each target takes a different sample.
  const std::size_t step = is_full_run() ? 1 : 9;
  for (std::size_t i = position % step; i < kernels.size(); i += step) {
    CAPTURE(target, i, kernels[i]->name());
    std::string listing;
    CHECK_NOTHROW(listing = compile(*kernels[i], target).disassembly());
    CHECK(listing.find("amdgcn-amd-amdhsa--" + target) != std::string::npos);
  }
}

TEST_CASE("attention needs no scratch") {
  const std::string target = GENERATE("gfx942", "gfx950");
  skip_without_compiler(target);
  CAPTURE(target);
  using Forward = Attention<bf16, 128, 32, 128>;
  CHECK(compile(Forward::causal<NoRule>, target).resources().spill_bytes == 0);
  if (is_full_run()) CHECK(compile(Forward::full<NoRule>, target).resources().spill_bytes == 0);
}

}  // namespace
}  // namespace safetile::test
