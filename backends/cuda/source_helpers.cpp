#include "backends/cuda/source_helpers.hpp"

#include <array>

namespace safetile::detail::cuda {
namespace {

using gpu::Helper;

constexpr auto helpers = std::to_array<Helper>({
    {"st_f64_odd", R"(float st_f64_odd(double x) {  // Rounds to odd, so that narrowing it further rounds only once.
  const float cut = __double2float_rz(x);
  return __uint_as_float(__float_as_uint(cut) | (unsigned)((double)cut != x));
})"},
    {"st_u64_odd", R"(float st_u64_odd(unsigned long long x) {
  return __uint_as_float(__float_as_uint(__ull2float_rz(x)) | (unsigned)(__ull2float_rz(x) != __ull2float_ru(x)));
})"},
    {"st_i64_odd", R"(float st_i64_odd(long long x) {
  return __uint_as_float(__float_as_uint(__ll2float_rz(x)) | (unsigned)(__ll2float_rd(x) != __ll2float_ru(x)));
})"},
    {"st_pair_f8e4m3", R"(unsigned short st_pair_f8e4m3(float low, float high) {
#if __CUDA_ARCH__ >= 890
  unsigned short r;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(r) : "f"(low), "f"(high));
  return r;
#else
  return st_round_f8(low, 3, 7, 448.0f) | st_round_f8(high, 3, 7, 448.0f) << 8;
#endif
})"},
    {"st_pair_f8e5m2", R"(unsigned short st_pair_f8e5m2(float low, float high) {
#if __CUDA_ARCH__ >= 890
  unsigned short r;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(r) : "f"(low), "f"(high));
  return r;
#else
  return st_round_f8(low, 2, 15, 57344.0f) | st_round_f8(high, 2, 15, 57344.0f) << 8;
#endif
})"},
    {"st_round_f8", R"(unsigned char st_round_f8(float x, int fraction, int bias, float largest) {
  if (x != x) return 0x7F;
  // Scaled so that the subnormals of both types line up; the sticky bit keeps what the scaling cuts off.
  const float size = fminf(fabsf(x), largest), scale = __uint_as_float(bias << 23);
  const unsigned cut = __float_as_uint(__fmul_rz(size, scale));
  const unsigned bits = cut | (unsigned)(cut != __float_as_uint(__fmul_ru(size, scale)));
  const int dropped = 23 - fraction;
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped | __float_as_uint(x) >> 31 << 7;
})"},
    {"st_widen_f8e4m3", R"(unsigned st_widen_f8e4m3(unsigned pair) {
  unsigned r;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(r) : "h"((unsigned short)pair));
#else
  // Only a NaN carries into the sign's place, and then fills the exponent. The product moves the bias.
  const unsigned spread = __byte_perm(pair, 0, 0x1404), size = spread & 0x7F007F00;
  r = spread & 0x80008000 | (size | size + 0x01000100 & 0x80008000) >> 1;
  asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(r) : "r"(0x5C005C00));
#endif
  return r;
})"},
    {"st_from_f16",
     R"(float st_from_f16(unsigned short x) { float r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(x)); return r; })"},
    {"st_to_f16",
     R"(unsigned short st_to_f16(float x) { unsigned short r; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(x)); return r; })"},
    {"st_to_bf16",
     R"(unsigned short st_to_bf16(float x) {  // The form for pairs is four times as fast as the one for a single value.
  unsigned r;
  asm("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(r) : "f"(x));
  return r >> 16;
})"},
    {"st_to_tf32", R"(unsigned st_to_tf32(float x) {
#if __CUDA_ARCH__ >= 900
  unsigned r;
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(r) : "f"(x));
  return r;
#else
  const unsigned bits = __float_as_uint(x);
  return x != x ? 0x7FFFE000u : (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFu;
#endif
})"},
    {"st_add_f16x2",
     R"(unsigned st_add_f16x2(unsigned a, unsigned b) { asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; })"},
    {"st_sub_f16x2",
     R"(unsigned st_sub_f16x2(unsigned a, unsigned b) { asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; })"},
    {"st_mul_f16x2",
     R"(unsigned st_mul_f16x2(unsigned a, unsigned b) { asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; })"},
    // Before sm_90, fma is all that bf16 has. Only -0 can be added to every product without changing it.
    {"st_add_bf16x2", "unsigned st_add_bf16x2(unsigned a, unsigned b) { return st_fma_bf16x2(b, 0x3F803F80, a); }"},
    {"st_sub_bf16x2", "unsigned st_sub_bf16x2(unsigned a, unsigned b) { return st_fma_bf16x2(b, 0xBF80BF80, a); }"},
    {"st_mul_bf16x2", "unsigned st_mul_bf16x2(unsigned a, unsigned b) { return st_fma_bf16x2(a, b, 0x80008000); }"},
    {"st_fma_bf16x2", R"(unsigned st_fma_bf16x2(unsigned a, unsigned b, unsigned c) {
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
})"},
    {"st_pick",
     R"(unsigned st_pick(unsigned a, unsigned b, unsigned picks) {  // __byte_perm would mask the picks first.
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(picks));
  return a;
})"},
    {"st_and_or", R"(unsigned st_and_or(unsigned a, unsigned kept, unsigned set) {
  asm("lop3.b32 %0, %0, %1, %2, 0xEA;" : "+r"(a) : "r"(kept), "r"(set));
  return a;
})"},
    // Of the same sum in C++, NVRTC makes four instructions if the index was cut from 64 bits.
    {"st_advance", R"(unsigned long long st_advance(unsigned long long at, int index, int bytes) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(at) : "r"(index), "r"(bytes));
  return at;
})"},
    {"st_min",
     R"(float st_min(float a, float b) { float r; asm("min.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); return r; })"},
    {"st_max",
     R"(float st_max(float a, float b) { float r; asm("max.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); return r; })"},
    {"st_abs", R"(int st_abs(int x) { int r; asm("abs.s32 %0, %1;" : "=r"(r) : "r"(x)); return r; })"},
    {"st_settle_f32", R"(float st_settle_f32(float x) { asm("mul.rn.f32 %0, %0, 0f3F800000;" : "+f"(x)); return x; })"},
    {"st_settle_f64",
     R"(double st_settle_f64(double x) { asm("mul.rn.f64 %0, %0, 0d3FF0000000000000;" : "+d"(x)); return x; })"},
    {"st_native", R"(float st_native(int which, float x) {
  float r;
  if (which == 0) asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  if (which == 1) asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  if (which == 2) asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  if (which == 3) asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  return r;
})"},
});

}  // namespace

std::span<const Helper> source_helpers() { return helpers; }

}  // namespace safetile::detail::cuda
