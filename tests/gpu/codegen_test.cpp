// What NVRTC makes of the main kernels, for each generation of NVIDIA chips. None of this needs a GPU.
#include "tests/gpu/codegen.hpp"
#include "tests/support/kernels.hpp"

namespace safetile::test {
namespace {

void check_multistage(const CompiledKernel& compiled) {
  CHECK(compiled.resources().schedule == "multistage");
  CHECK(compiled.resources().stages >= 2);
  CHECK(uses(compiled, "cp.async.cg.shared.global"));
  CHECK(uses(compiled, "ldmatrix"));
  CHECK(uses(compiled, "mma.sync.aligned.m16n8k16"));
  CHECK_FALSE(uses(compiled, "wgmma"));
}

void check_tensor_cores(const detail::KernelBase& kernel, const std::string& target) {
  const CompiledKernel compiled = compile_cleanly(kernel, target);
  CAPTURE(kernel.name());
  if (target != "sm_90a") return check_multistage(compiled);
  CHECK(compiled.resources().schedule == "warp_specialized");
  CHECK(uses(compiled, "cp.async.bulk.tensor", "mbarrier"));
  CHECK(uses(compiled, "wgmma.mma_async"));
  CHECK_FALSE(uses(compiled, "mma.sync"));
}

TEST_CASE("memory-bound kernels move 16 bytes at a time") {
  const std::string target = GENERATE(from_range(targets({"sm_80", "sm_120"})));
  CAPTURE(target);
  check_wide_accesses(axpy<float, 1024>, target);
  check_wide_accesses(axpy<bf16, 1024>, target);
  check_wide_accesses(add<float, 32, 32>, target);
  check_wide_accesses(transpose_tiles<float, 64, 64>, target);
  check_wide_accesses(softmax<bf16, 1, 8192>, target);
}

TEST_CASE("the first program's gemm runs on tensor cores, and stores 16 bytes at a time") {
  const std::string target = GENERATE(from_range(targets({"sm_80", "sm_90a", "sm_120"})));
  CAPTURE(target);
  check_tensor_cores(gemm<bf16, 128, 256, 64>, target);
  const CompiledKernel compiled = compile_cleanly(gemm<f16, 128, 128, 32>, target);
  CHECK(uses(compiled, "mma", ".f16.f16"));
  CHECK((uses(compiled, "st.global", ".v4") || uses(compiled, "cp.async.bulk.tensor", "bulk_group")));
}

TEST_CASE("with many warps a wgmma narrows to the registers that each thread has") {
  CHECK(uses(compile_or_skip(gemm<bf16, 256, 256, 16>, "sm_90a", {.warps = 16}), "wgmma.mma_async", "m64n128k16"));
}

TEST_CASE("a kernel of many loops keeps them rolled, so that it compiles in linear time") {
  const auto body = [](Mut<float, 32> z, Index turns, int loops) {
    Tile<float, 32> tile = z.load();
    for (int loop = 0; loop < loops; ++loop) {
      for (auto turn : range(turns)) tile = tile * tile + cast<float>(turn);
    }
    z.store(tile);
  };
  CHECK_FALSE(uses(compile_or_skip(Kernel{"few", body, 2}, "sm_90a"), "#pragma unroll 1"));
  CHECK(uses(compile_or_skip(Kernel{"many", body, 13}, "sm_90a"), "#pragma unroll 1"));
}

TEST_CASE("a second pass over a row, and no single one, asks the cache to drop its data first") {
  const auto body = [](Mut<float, 1, dyn> z, Ref<float, dyn, dyn> x, bool sums_first) {
    const auto steps = ceil_div(x.extent(1), 512);
    Tile<float, 1, 512> total = 1;
    if (sums_first) {
      for (auto step : range(steps)) total += load_tile<1, 512>(x, {z.index(0), step});
    }
    for (auto step : range(steps)) store_tile(z, {0, step}, load_tile<1, 512>(x, {z.index(0), step}) * total);
  };
  const CompiledKernel twice = compile_or_skip(Kernel{"twice", body, true}, "sm_90a");
  CHECK(uses(twice, "ld.global.nc"));
  CHECK(uses(twice, "ld.global.cs"));
  CHECK(uses(twice, "st.global.cs"));
  CHECK_FALSE(uses(compile_or_skip(Kernel{"once", body, false}, "sm_90a"), "global.cs"));
}

TEST_CASE("an atomic load that serves as a row and as a column is made once") {
  const Kernel kernel{"gaps", [](Mut<int, 32, 32> z, Atomic<int, 32> a) {
    const auto seen = atomic_load(a, {iota<32>()});
    z.store(reshape<1, 32>(seen) - reshape<32, 1>(seen));
  }};
  const std::string source = compile_or_skip(kernel, "sm_90a", {.warps = 4}).source();
  REQUIRE(source.find("ld.relaxed") != std::string::npos);
  CHECK(source.find("ld.relaxed") == source.rfind("ld.relaxed"));
}

TEST_CASE("on sm_90a the first program's gemm multicasts to a cluster") {
  const CompiledKernel compiled = compile_cleanly(gemm<bf16, 128, 256, 64>, "sm_90a", {.cluster = 2});
  CHECK(compiled.resources().cluster == 2);
  CHECK(uses(compiled, "multicast::cluster"));
  CHECK(uses(compiled, "wgmma.mma_async", "m64n256k16"));
}

TEST_CASE("an option puts sm_90a on the multistage schedule") {
  check_multistage(compile_cleanly(gemm<bf16, 128, 128, 32>, "sm_90a", {.schedule = Schedule::multistage}));
}

TEST_CASE("an epilogue, a transposed operand or a second mma stays on the fast path") {
  const std::string target = GENERATE(from_range(targets({"sm_90a"})));
  CAPTURE(target);
  check_tensor_cores(gemm_bias_relu<bf16, 128, 256, 64>, target);
  check_tensor_cores(gemm_nt<bf16, 128, 128, 64>, target);
  check_tensor_cores(gated<bf16, 128, 64, 32>, target);
}

TEST_CASE("attention runs on tensor cores") {
  const std::string target = GENERATE(from_range(targets({"sm_90a", "sm_100"})));
  CAPTURE(target);
  check_tensor_cores(attention<bf16, 128, 64, 64>, target);
}

TEST_CASE("an f32 product uses no matrix instruction, which would round its operands") {
  const std::string target = GENERATE(from_range(targets({"sm_100"})));
  CAPTURE(target);
  const CompiledKernel compiled = compile_cleanly(gemm<float, 64, 64, 16>, target);
  CHECK_FALSE(uses(compiled, "mma.sync"));
  CHECK_FALSE(uses(compiled, "wgmma"));
}

}  // namespace
}  // namespace safetile::test
