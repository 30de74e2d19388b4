// The instructions that products of tf32 and of the 8-bit types compile to.
#include <catch2/catch_template_test_macros.hpp>

#include "tests/gpu/codegen.hpp"
#include "tests/support/typed_gemm.hpp"

namespace safetile::test {
namespace {

template <class T>
constexpr int depth = 128 / sizeof(T);

/// For `b` of [N, K].
template <class T, int BN = 128>
const Kernel along_k{"along_k", [](Mut<SumOf<T>, 128, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) {
  Tile<SumOf<T>, 128, BN> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), depth<T>))) {
    sum =
        mma(load_tile<128, depth<T>>(a, {c.index(0), k}), transpose(load_tile<BN, depth<T>>(b, {c.index(1), k})), sum);
  }
  c.store(sum);
}};

template <class T>
void check_wgmma(const std::string& form) {
  const CompiledKernel compiled = compile_cleanly(along_k<T>, "sm_90a");
  CAPTURE(form);
  CHECK(uses(compiled, "cp.async.bulk.tensor", "mbarrier"));
  CHECK(uses(compiled, "wgmma.mma_async", form));
  CHECK_FALSE(uses(compiled, "mma.sync"));
}

CompiledKernel check_mma_sync(const detail::KernelBase& kernel, const std::string& target, const std::string& form,
                              const Options& options = {}) {
  CompiledKernel compiled = compile_cleanly(kernel, target, options);
  CAPTURE(target, form);
  CHECK(compiled.resources().stages >= 2);
  CHECK(uses(compiled, "ldmatrix"));
  CHECK(uses(compiled, "mma.sync.aligned", form));
  return compiled;
}

TEST_CASE("on sm_90a, tf32 and 8-bit operands that lie along K use wgmma") {
  check_wgmma<tf32>("k8.f32.tf32.tf32");
  check_wgmma<f8e4m3>("k32.f32.e4m3.e4m3");
  check_wgmma<f8e5m2>("k32.f32.e5m2.e5m2");
  check_wgmma<std::int8_t>("k32.s32.s8.s8");
  check_wgmma<std::uint8_t>("k32.s32.u8.u8");
  CHECK(uses(compile_cleanly(along_k<std::int8_t, 40>, "sm_90a"), "wgmma.mma_async", "m64n8k32"));
  CHECK(uses(compile_cleanly(along_k<f8e4m3, 256>, "sm_90a", {.fast_accumulation = true}), "wgmma", "m64n256k32"));
}

TEST_CASE("on other chips, tf32 and 8-bit integers use mma.sync") {
  const std::string target = GENERATE(from_range(targets({"sm_80"})));
  const Options multistage{.schedule = Schedule::multistage};
  check_mma_sync(along_k<tf32, 64>, target, "m16n8k8.row.col.f32.tf32.tf32.f32", multistage);
  check_mma_sync(along_k<std::uint8_t, 64>, target, "m16n8k32.row.col.s32.u8.u8.s32", multistage);
}

TEST_CASE("8-bit floats widen to f16 where mma.sync lacks them, or would cut their sums short") {
  const std::string widened = "m16n8k16.row.col.f32.f16.f16.f32";
  check_mma_sync(along_k<f8e4m3, 64>, "sm_80", widened);
  check_mma_sync(along_k<f8e4m3, 64>, "sm_89", widened);
  check_mma_sync(along_k<f8e4m3, 64>, "sm_89", "m16n8k32.row.col.f32.e4m3.e4m3.f32", {.fast_accumulation = true});
  check_mma_sync(along_k<f8e5m2, 64>, "sm_100", widened);
  check_mma_sync(along_k<f8e5m2, 64>, "sm_120", "m16n8k32.row.col.f32.e5m2.e5m2.f32");
}

TEST_CASE("a B that lies across K is still staged, and read in wide pieces") {
  const CompiledKernel bytes = check_mma_sync(typed_gemm<std::int8_t, 128, 128, 64>, "sm_80", "s8.s8");
  CHECK(uses(bytes, "ldmatrix", "x4.trans"));
  CHECK_FALSE(uses(bytes, "ld.shared.b8"));
  CHECK(uses(check_mma_sync(typed_gemm<tf32, 128, 128, 16>, "sm_80", "tf32.tf32"), "ld.shared.v2.b32"));
}

TEMPLATE_TEST_CASE("on sm_90a, a B that lies across K becomes the A of a wgmma", "", tf32, std::int8_t, f8e4m3) {
  const CompiledKernel compiled = compile_cleanly(typed_gemm<TestType, 128, 256, depth<TestType>>, "sm_90a");
  CHECK(uses(compiled, "wgmma.mma_async", "m64n128"));
  CHECK(uses(compiled, sizeof(TestType) == 1 ? "x4.trans" : "ld.shared.v2.b32"));
  CHECK(uses(compiled, "cp.async.bulk.tensor", "global.shared"));
  CHECK(uses(compiled, "st.shared.v2.b32"));
  for (const char* slow : {"mma.sync", "ld.shared.b", "st.shared.b"}) CHECK_FALSE(uses(compiled, slow));
}

TEMPLATE_TEST_CASE("two products that fetch their As are not serialised", "", tf32, std::int8_t) {
  using T = TestType;
  const Kernel kernel{"gated",
                      [](Mut<SumOf<T>, 128, 128> z, Ref<T, dyn, dyn> x, Ref<T, dyn, dyn> u, Ref<T, dyn, dyn> v) {
    Tile<SumOf<T>, 128, 128> first = 0;
    Tile<SumOf<T>, 128, 128> second = 0;
    for (auto k : range(ceil_div(x.extent(1), depth<T>))) {
      const auto rows = load_tile<128, depth<T>>(x, {z.index(0), k});
      first = mma(rows, load_tile<depth<T>, 128>(u, {k, z.index(1)}), first);
      second = mma(rows, load_tile<depth<T>, 128>(v, {k, z.index(1)}), second);
    }
    z.store(first * second);
  }};
  CHECK_FALSE(uses(compile_cleanly(kernel, "sm_90a"), "mma.sync"));
}

TEST_CASE("floats that are cast to tf32 are rounded by the copy engine, and reach wgmma as stored tf32 does") {
  const Kernel kernel{"casts", [](Mut<float, 128, 256> c, Ref<float, dyn, dyn> a, Ref<float, dyn, dyn> b) {
    Tile<float, 128, 256> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 32))) {
      sum = mma(cast<tf32>(load_tile<128, 32>(a, {c.index(0), k})), cast<tf32>(load_tile<32, 256>(b, {k, c.index(1)})),
                sum);
    }
    c.store(sum);
  }};
  const CompiledKernel compiled = compile_cleanly(kernel, "sm_90a");
  CHECK(uses(compiled, "wgmma.mma_async", "m64n128k8"));
  for (const char* slow : {"ld.global", "ld.shared.b", "st.shared.b", "to_tf32"}) CHECK_FALSE(uses(compiled, slow));
}

TEMPLATE_TEST_CASE("16-bit floats are unpacked and computed in pairs", "", f16, bf16) {
  using T = TestType;
  const Kernel kernel{"pairs", [](Mut<T, 1024, 2> z, Ref<std::uint32_t, 1024, 1> words, Scalar<T> scale) {
    const auto halves = ((words.load() & 0x000F'000F) | 0x4300'4300) >> cast<std::uint32_t>(iota<2>() * 16);
    z.store((bitcast<T>(cast<std::uint16_t>(halves)) - 136) * scale + z.load());
  }};
  const CompiledKernel compiled = compile_cleanly(kernel, GENERATE("sm_80", "sm_90a"));
  for (const char* paired : {"= st_and_or(", "= st_sub_", "= st_mul_", "= st_add_"}) CHECK(uses(compiled, paired));
  CHECK_FALSE(uses(compiled, "float"));
}

TEST_CASE("8-bit floats convert in pairs") {
  const Kernel kernel{
      "halve", [](Mut<f8e4m3, 2048> z, Ref<f8e5m2, dyn> x) { z.store(cast<f8e4m3>(cast<float>(x.load_like(z)) / 2)); }};
  const CompiledKernel compiled = compile_cleanly(kernel, GENERATE("sm_80", "sm_90a"));
  CHECK(uses(compiled, "= st_widen_f8e5m2("));
  CHECK(uses(compiled, "__byte_perm(st_pair_f8e4m3("));
}

}  // namespace
}  // namespace safetile::test
