// What the matrix kernels' speed rests on: the rule's choices, and the code that NVRTC makes.
#include <safetile/kernels/decode_attention.hpp>
#include <safetile/kernels/gated_mlp.hpp>
#include <safetile/kernels/gemm.hpp>
#include <safetile/kernels/gemm_int4.hpp>
#include <safetile/kernels/gemv.hpp>

#include <algorithm>

#include "jit/kernel_state.hpp"
#include "jit/uses.hpp"
#include "tests/gpu/codegen.hpp"

namespace safetile::test {
namespace {

namespace library = detail::library;
using kernels::GemmTile;

struct Choice {
  GemmTile tile;
  std::int64_t programs;
};

Choice choose(std::int64_t m, std::int64_t n, std::int64_t k, int shared_kibibytes = 227) {
  const detail::Rates machine = detail::rates_for(132, shared_kibibytes * 1024, detail::DType::bf16);
  const library::ProductSize size{1, m, n, k, 2, 2};
  const library::ProductPlan plan = library::plan_product(machine, size, kernels::gemm_tiles<bf16>);
  const GemmTile tile = kernels::gemm_tiles<bf16>[plan.tile];
  return {tile, library::tile_count(size, tile) * plan.splits};
}

TEST_CASE("the rule takes the largest tile for a large product, and fills the chip for a small one") {
  CHECK(choose(6000, 7000, 3000).tile == GemmTile{128, 256, 64});
  CHECK(choose(1000, 1000, 1000).programs >= 120);
  CHECK(choose(3, 8000, 8000).programs >= 120);
  CHECK(choose(64, 256, 100000).programs >= 120);
  CHECK(choose(64, 64, 256).programs <= 4);  // Too little work to split.
}

TEST_CASE("the rule takes only tiles of which two stages fit in shared memory") {
  const int kibibytes = GENERATE(64, 99);
  for (const int depth : {0, 4096}) {
    const GemmTile tile = choose(4096, 4096, depth, kibibytes).tile;
    CHECK(2 * (tile.rows + tile.columns) * tile.depth * 2 <= kibibytes * 1024);
  }
}

TEST_CASE("partial results overwrite their temporaries, which so need no fill") {
  const auto overwritten = [](const detail::KernelBase& kernel) {
    return std::ranges::count(detail::find_uses(kernel.state()->function()), detail::Use::overwrite);
  };
  CHECK(overwritten(library::Gemm<bf16, 2, 64, 64, 128>::part) == 1);
  CHECK(overwritten(library::gemv_kernel<float, bf16, 4, 1024>) == 1);
  CHECK(overwritten(library::gemm_int4_kernel<float, bf16, std::uint32_t, 16, 64, 256>) == 1);
  CHECK(overwritten(library::decode_attention_kernel<bf16, 128>) == 2);
}

TEST_CASE("batched, split and gated products use TMA and wgmma, with no spill") {
  const auto check = [](const detail::KernelBase& kernel) {
    CAPTURE(kernel.name());
    const CompiledKernel compiled = compile_cleanly(kernel, "sm_90a");
    CHECK(uses(compiled, "wgmma.mma_async"));
    CHECK_FALSE(uses(compiled, "ld.global"));
  };
  check(library::Gemm<bf16, 3, 128, 192, 64>::whole<library::Unchanged, bf16>);
  check(library::Gemm<bf16, 2, 64, 64, 128>::part);
  check(library::gated_mlp_kernel<library::Silu<bf16>, bf16, bf16, 128, 128, 64>);
}

TEST_CASE("decode attention pipelines its pages, and gemv reads 16 bytes at a time") {
  const std::string target = GENERATE(from_range(targets({"sm_90a"})));
  const CompiledKernel decode =
      compile_without_spills(library::decode_attention_kernel<bf16, 128>, target, library::decode_options);
  CHECK(decode.resources().stages == library::decode_options.stages);
  CHECK(uses(decode, "cp.async"));
  CHECK(uses(compile_cleanly(library::gemv_kernel<bf16, bf16, 4, 1024>, target), "ld.global", ".v4"));
}

}  // namespace
}  // namespace safetile::test
