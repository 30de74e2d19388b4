// None of these has an instruction in inline assembly: the compiler would not keep it far enough from an MFMA.
#include "backends/amd/source_helpers.hpp"

#include <array>

namespace safetile::detail::amd {
namespace {

using gpu::Helper;

constexpr auto helpers = std::to_array<Helper>({
    // What HIP's headers would define.
    {"__float_as_uint", "unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }"},
    {"__uint_as_float", "float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }"},
    {"__double_as_longlong", "long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }"},
    {"__longlong_as_double", "double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }"},
    {"__byte_perm", "unsigned __byte_perm(unsigned a, unsigned b, unsigned picks) { return st_pick(a, b, picks); }"},
    {"min", "auto min(auto a, auto b) { return a < b ? a : b; }"},
    {"max", "auto max(auto a, auto b) { return a < b ? b : a; }"},
    {"fmin", "double fmin(double a, double b) { return __builtin_fmin(a, b); }"},
    {"fmax", "double fmax(double a, double b) { return __builtin_fmax(a, b); }"},
    {"fmaf", "float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }"},
    {"fma", "double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }"},
#define SAFETILE_REAL(name)                                                     \
  {#name "f", "float " #name "f(float x) { return __builtin_" #name "f(x); }"}, \
      Helper{#name, "double " #name "(double x) { return __builtin_" #name "(x); }"}
    SAFETILE_REAL(fabs),
    SAFETILE_REAL(sqrt),
    SAFETILE_REAL(floor),
    SAFETILE_REAL(ceil),
    SAFETILE_REAL(trunc),
    SAFETILE_REAL(rint),
#undef SAFETILE_REAL

    // These saturate, by -fno-strict-float-cast-overflow.
    {"__float2int_rz", "int __float2int_rz(float x) { return x; }"},
    {"__float2uint_rz", "unsigned __float2uint_rz(float x) { return x; }"},
    {"__float2ll_rz", "long long __float2ll_rz(float x) { return x; }"},
    {"__float2ull_rz", "unsigned long long __float2ull_rz(float x) { return x; }"},
    {"__double2int_rz", "int __double2int_rz(double x) { return x; }"},
    {"__double2uint_rz", "unsigned __double2uint_rz(double x) { return x; }"},
    {"__double2ll_rz", "long long __double2ll_rz(double x) { return x; }"},
    {"__double2ull_rz", "unsigned long long __double2ull_rz(double x) { return x; }"},

    {"st_f64_odd", R"(float st_f64_odd(double x) {  // Rounds to odd, so that narrowing it further rounds only once.
  const float near = x;
  return __uint_as_float((__float_as_uint(near) - (fabs(near) > fabs(x))) | ((double)near != x));
})"},
    {"st_u64_odd", R"(float st_u64_odd(unsigned long long x) {
  const int dropped = 40 - __builtin_clzll(x | 1 << 23);
  const unsigned kept = x >> dropped | (x >> dropped << dropped != x);
  return kept * __uint_as_float((127 + dropped) << 23);
})"},
    {"st_i64_odd", "float st_i64_odd(long long x) { return x < 0 ? -st_u64_odd(0ull - x) : st_u64_odd(x); }"},
    {"st_from_f16", "float st_from_f16(unsigned short x) { return __builtin_bit_cast(_Float16, x); }"},
    {"st_to_f16", R"(unsigned short st_to_f16(float x) {
  // Merged with what made x, this would lose the sign of a zero product, or divide inexactly in f16.
  asm("" : "+v"(x));
  return __builtin_bit_cast(unsigned short, (_Float16)x);
})"},
    {"st_to_bf16", "unsigned short st_to_bf16(float x) { return st_pack_bf16(x, 0.0f); }"},
    {"st_to_tf32", "unsigned st_to_tf32(float x) { return st_round_off(x, 13) & ~0x1FFFu; }"},
    {"st_round_off", R"(unsigned st_round_off(float x, int dropped) {  // To nearest even; the low bits are left over.
  const unsigned bits = __float_as_uint(x);
  return x != x ? 0x7FFFFFFF : bits + ((1u << (dropped - 1)) - 1) + (bits >> dropped & 1);
})"},
    {"st_round_f8", R"(unsigned st_round_f8(float x, int fraction, int bias, float largest) {
  const float size = __builtin_fminf(fabsf(x), largest);
  const unsigned normal = (st_round_off(size, 23 - fraction) >> (23 - fraction)) - ((127 - bias) << fraction);
  const unsigned subnormal = rintf(size * (1 << (bias - 1 + fraction)));
  return x != x ? 0x7F : (size < 1.0f / (1 << (bias - 1)) ? subnormal : normal) | __float_as_uint(x) >> 31 << 7;
})"},
    {"st_clamp", "float st_clamp(float x, float largest) { return st_min(st_max(x, -largest), largest); }"},

    // The 8-bit floats of gfx942's own conversions are not OCP's.
    {"st_pair_f8e4m3", R"(unsigned short st_pair_f8e4m3(float low, float high) {
#ifdef __gfx950__
  return __builtin_amdgcn_cvt_pk_fp8_f32(st_clamp(low, 448.0f), st_clamp(high, 448.0f), 0, false);
#else
  return st_round_f8(low, 3, 7, 448.0f) | st_round_f8(high, 3, 7, 448.0f) << 8;
#endif
})"},
    {"st_pair_f8e5m2", R"(unsigned short st_pair_f8e5m2(float low, float high) {
#ifdef __gfx950__
  return __builtin_amdgcn_cvt_pk_bf8_f32(st_clamp(low, 57344.0f), st_clamp(high, 57344.0f), 0, false);
#else
  return st_round_f8(low, 2, 15, 57344.0f) | st_round_f8(high, 2, 15, 57344.0f) << 8;
#endif
})"},
    {"st_pack_f8e4m3", R"(unsigned st_pack_f8e4m3(float a, float b, float c, float d) {
  return st_pair_f8e4m3(a, b) | (unsigned)st_pair_f8e4m3(c, d) << 16;
})"},
    {"st_pack_f8e5m2", R"(unsigned st_pack_f8e5m2(float a, float b, float c, float d) {
  return st_pair_f8e5m2(a, b) | (unsigned)st_pair_f8e5m2(c, d) << 16;
})"},
    {"st_pack_f16", R"(unsigned st_pack_f16(float low, float high) {
  return __builtin_bit_cast(unsigned, Vector<unsigned short, 2>{st_to_f16(low), st_to_f16(high)});
})"},
    {"st_pack_bf16", R"(unsigned st_pack_bf16(float low, float high) {
#ifdef __gfx950__
  return __builtin_bit_cast(unsigned, __builtin_convertvector(Vector<float, 2>{low, high}, Vector<__bf16, 2>));
#else
  return st_pick(st_round_off(low, 16), st_round_off(high, 16), 0x7632);
#endif
})"},
    {"st_widen_f8e4m3", R"(unsigned st_widen_f8e4m3(unsigned pair) {
  // Only a NaN carries into the sign's place, and then fills the exponent. The product moves the bias.
  const unsigned spread = st_pick(pair, 0, 0x1404), size = spread & 0x7F007F00;
  const unsigned small = (spread & 0x80008000) | (size | ((size + 0x01000100) & 0x80008000)) >> 1;
  return __builtin_bit_cast(unsigned, __builtin_bit_cast(Vector<_Float16, 2>, small) * (_Float16)256);
})"},
    {"st_pick", R"(unsigned st_pick(unsigned a, unsigned b, unsigned picks) {  // v_perm_b32 has a byte for each digit.
  const unsigned pairs = (picks | picks << 8) & 0x00FF00FF;
  return __builtin_amdgcn_perm(b, a, (pairs | pairs << 4) & 0x07070707);
})"},

    // The chips put -0 below +0. Only gfx950 can propagate NaN by itself.
    {"st_min", R"(float st_min(float a, float b) {
#ifdef __gfx950__
  return __builtin_elementwise_minimum(a, b);
#else
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : __builtin_fminf(a, b);
#endif
})"},
    {"st_max", R"(float st_max(float a, float b) {
#ifdef __gfx950__
  return __builtin_elementwise_maximum(a, b);
#else
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : __builtin_fmaxf(a, b);
#endif
})"},
    {"st_abs", "int st_abs(int x) { return x < 0 ? -x : x; }"},
    {"st_settle_f32", R"(float st_settle_f32(float x) { asm("" : "+v"(x)); return x; })"},
    {"st_settle_f64", R"(double st_settle_f64(double x) { asm("" : "+v"(x)); return x; })"},
    {"st_native", R"(float st_native(int which, float x) {
  if (which == 0) return __builtin_amdgcn_exp2f(x);
  if (which == 1) return __builtin_amdgcn_logf(x);
  return which == 2 ? __builtin_amdgcn_rcpf(x) : __builtin_amdgcn_rsqf(x);
})"},

    {"st_lane", "int st_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }"},
    {"st_uniform", "unsigned st_uniform(unsigned x) { return __builtin_amdgcn_readfirstlane(x); }"},
    {"st_buffer",
     R"(Vector<unsigned, 4> st_buffer(unsigned long long base, unsigned bytes) {  // Beyond `bytes` lie zeros.
#ifdef __GFX11__
  const unsigned raw_words = 0x31004000;
#else
  const unsigned raw_words = 0x00020000;
#endif
  return {st_uniform(base), st_uniform(base >> 32) & 0xFFFF, bytes, raw_words};
})"},
});

}  // namespace

// The compiler of ROCm 6 has no built-in function for a buffer load, so LLVM's are named.
std::string_view source_preamble() {
  return R"(#define __device__ __attribute__((device))
#define __forceinline__ inline __attribute__((always_inline))
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
template <class T> using Global = T __attribute__((address_space(1)));
template <class T> using Shared = T __attribute__((address_space(3)));
__device__ unsigned st_load_buffer1(Vector<unsigned, 4>, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.i32");
__device__ Vector<unsigned, 2> st_load_buffer2(Vector<unsigned, 4>, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.v2i32");
__device__ Vector<unsigned, 4> st_load_buffer4(Vector<unsigned, 4>, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.v4i32");
)";
}

std::span<const Helper> source_helpers() { return helpers; }

}  // namespace safetile::detail::amd
