#include "backends/cuda/source_scalar.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::cuda {
namespace {

struct Helper {
  std::string_view name;
  std::string_view definition;
};

// A helper may call those after it. NVRTC's time grows with every line, so a source gets only those that it calls.
constexpr std::array<Helper, 33> helpers{{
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
    {"st_to_f8e4m3", "unsigned char st_to_f8e4m3(float x) { return (unsigned char)st_pair_f8e4m3(x, 0.0f); }"},
    {"st_to_f8e5m2", "unsigned char st_to_f8e5m2(float x) { return (unsigned char)st_pair_f8e5m2(x, 0.0f); }"},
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
  const unsigned cut = __float_as_uint(__fmul_rz(size, scale)), bits = cut | (unsigned)(cut != __float_as_uint(__fmul_ru(size, scale)));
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
    {"st_widen_f8e5m2", "unsigned st_widen_f8e5m2(unsigned pair) { return __byte_perm(pair, 0, 0x1404); }"},
    {"st_from_f8e4m3", R"(float st_from_f8e4m3(unsigned char x) {
  return (x & 0x7F) == 0x7F ? __uint_as_float(0x7FFFFFFF) : 256.0f * st_from_f16((x & 0x80) << 8 | (x & 0x7F) << 7);
})"},
    {"st_from_f8e5m2", "float st_from_f8e5m2(unsigned char x) { return st_from_f16(x << 8); }"},
    {"st_from_f16",
     R"(float st_from_f16(unsigned short x) { float r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(x)); return r; })"},
    {"st_from_bf16", "float st_from_bf16(unsigned short x) { return __uint_as_float((unsigned)x << 16); }"},
    {"st_from_tf32", "float st_from_tf32(unsigned x) { return __uint_as_float(x); }"},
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
}};

std::string as(DType dtype, const std::string& value) { return fmt::format("({})({})", c_type(dtype), value); }

const char* symbol_of(Opcode code) {
  switch (code) {
    case Opcode::add: return "+";
    case Opcode::sub: return "-";
    case Opcode::mul: return "*";
    case Opcode::div: return "/";
    case Opcode::rem: return "%";
    case Opcode::bit_and: return "&";
    case Opcode::bit_or: return "|";
    case Opcode::bit_xor: return "^";
    case Opcode::eq: return "==";
    case Opcode::ne: return "!=";
    case Opcode::lt: return "<";
    case Opcode::le: return "<=";
    default: ir::internal_error(fmt::format("{} has no CUDA form", ir::info(code).name));
  }
}

// PTX's conversions saturate, which C++'s do not. Some turn NaN into the lowest integer.
std::string float_to_integer(const std::string& value, DType from, DType to) {
  const bool wide = size_of(to) == 8;
  std::string converted =
      fmt::format("__{}2{}{}_rz({})", c_type(from), is_signed(to) ? "" : "u", wide ? "ll" : "int", value);
  if (size_of(to) < 4) {
    const DType word = is_signed(to) ? DType::i32 : DType::u32;
    converted =
        fmt::format("min(max({}, {}), {})", converted, literal(word, ir::lowest(to)), literal(word, ir::highest(to)));
  }
  return as(to, wide || from == DType::f64 ? fmt::format("{0} != {0} ? 0 : {1}", value, converted) : converted);
}

std::string cast(std::string value, DType from, DType to) {
  if (from == to) return value;
  if (is_narrow_float(from)) return cast(fmt::format("st_from_{}({})", name_of(from), value), DType::f32, to);
  if (is_narrow_float(to)) {
    if (from == DType::f64) {
      value = fmt::format("st_f64_odd({})", value);
    } else if (is_integer(from) && size_of(from) > 2) {
      value = fmt::format("st_{}64_odd({})", is_signed(from) ? "i" : "u", value);
    }
    return fmt::format("st_to_{}({})", name_of(to), value);
  }
  if (to == DType::boolean) return fmt::format("({} != 0)", value);
  return is_float(from) && is_integer(to) ? float_to_integer(value, from, to) : as(to, value);
}

std::string real_expression(Opcode code, DType dtype, const std::vector<std::string>& in) {
  const char* suffix = dtype == DType::f32 ? "f" : "";
  const char* name = ir::info(code).name;
  switch (code) {
    case Opcode::neg: return "-" + in[0];
    case Opcode::abs: return fmt::format("fabs{}({})", suffix, in[0]);
    case Opcode::fma: return fmt::format("fma{}({}, {}, {})", suffix, in[0], in[1], in[2]);
    case Opcode::min:
    case Opcode::max:
      if (dtype == DType::f32) return fmt::format("st_{}({}, {})", name, in[0], in[1]);
      return fmt::format("({1} != {1} || {2} != {2} ? {1} + {2} : f{0}({1}, {2}))", name, in[0], in[1]);
    case Opcode::sqrt:
    case Opcode::floor:
    case Opcode::ceil:
    case Opcode::trunc:
    case Opcode::rint: return fmt::format("{}{}({})", name, suffix, in[0]);
    case Opcode::native_exp2:
    case Opcode::native_log2:
    case Opcode::native_recip:
    case Opcode::native_rsqrt:
      return fmt::format("st_native({}, {})", static_cast<int>(code) - static_cast<int>(Opcode::native_exp2), in[0]);
    default: return fmt::format("({} {} {})", in[0], symbol_of(code), in[1]);
  }
}

// Signed overflow is undefined in C++, so the arithmetic is unsigned.
std::string integer_expression(Opcode code, DType dtype, const std::vector<std::string>& in) {
  const DType wrapping = size_of(dtype) == 8 ? DType::u64 : DType::u32;
  const std::string& a = in.front();
  const std::string& b = in.back();
  std::string negated = as(dtype, "0 - " + as(wrapping, a));
  const std::string shifts_out = fmt::format("{} >= {}", as(wrapping, b), 8 * size_of(dtype));
  switch (code) {
    case Opcode::neg: return negated;
    case Opcode::abs:
      // ptxas takes the result of its 16-bit abs to be positive, which that of the lowest value is not.
      if (is_signed(dtype) && size_of(dtype) < 4) return as(dtype, fmt::format("st_abs({})", a));
      return is_signed(dtype) ? fmt::format("({0} < 0 ? {1} : {0})", a, negated) : a;
    case Opcode::bit_not: return dtype == DType::boolean ? "!" + a : as(dtype, "~" + a);
    case Opcode::min: return fmt::format("({0} < {1} ? {0} : {1})", a, b);
    case Opcode::max: return fmt::format("({0} < {1} ? {1} : {0})", a, b);
    case Opcode::shl: return as(dtype, fmt::format("{} ? 0 : {} << {}", shifts_out, as(wrapping, a), b));
    case Opcode::shr:
      return as(dtype, fmt::format("{} ? {} : {} >> {}", shifts_out,
                                   is_signed(dtype) ? fmt::format("{} >> {}", a, 8 * size_of(dtype) - 1) : "0", a, b));
    case Opcode::div:
    case Opcode::rem: {
      const std::string by_minus_one =
          is_signed(dtype) ? fmt::format("{} == -1 ? {} : ", b, code == Opcode::div ? negated : "0") : "";
      return as(dtype, fmt::format("{0} == 0 ? 0 : {1}{2} {3} {0}", b, by_minus_one, a, symbol_of(code)));
    }
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul:
      if (dtype != wrapping)
        return as(dtype, fmt::format("{} {} {}", as(wrapping, a), symbol_of(code), as(wrapping, b)));
      [[fallthrough]];
    default: return fmt::format("({} {} {})", a, symbol_of(code), b);
  }
}

}  // namespace

const char* c_type(DType dtype) {
  switch (is_narrow_float(dtype) ? bits_type(dtype) : dtype) {
    case DType::boolean: return "bool";
    case DType::i8: return "signed char";
    case DType::i16: return "short";
    case DType::i32: return "int";
    case DType::i64: return "long long";
    case DType::u8: return "unsigned char";
    case DType::u16: return "unsigned short";
    case DType::u32: return "unsigned";
    case DType::u64: return "unsigned long long";
    case DType::f32: return "float";
    default: return "double";
  }
}

DType bits_type(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

std::string literal(DType dtype, Bits bits) {
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  if (dtype == DType::f32 || dtype == DType::f64) return bitcast(fmt::format("{:#x}", bits), bits_type(dtype), dtype);
  if (dtype == DType::i32 && bits <= ir::highest(dtype)) return std::to_string(bits);
  if (dtype == DType::u32) return fmt::format("{}u", bits);
  return as(dtype, fmt::format("{}ull", bits));
}

std::string bitcast(const std::string& value, DType from, DType to) {
  if (from == to) return value;
  if (from == DType::f32) return as(to, fmt::format("__float_as_uint({})", value));
  if (from == DType::f64) return as(to, fmt::format("__double_as_longlong({})", value));
  if (to == DType::f32) return fmt::format("__uint_as_float({})", value);
  if (to == DType::f64) return fmt::format("__longlong_as_double({})", value);
  return as(to, value);
}

std::string expression(Opcode code, DType result, DType operand, const std::vector<std::string>& inputs) {
  if (code == Opcode::select) return fmt::format("({} ? {} : {})", inputs[0], inputs[1], inputs[2]);
  if (code == Opcode::cast) return cast(inputs[0], operand, result);
  if (code == Opcode::bitcast) return bitcast(inputs[0], operand, result);
  return is_float(operand) ? real_expression(code, operand, inputs) : integer_expression(code, operand, inputs);
}

std::string helper_definitions(const std::string& source) {
  std::string definitions;
  for (const Helper& helper : helpers) {
    const std::string call = fmt::format("{}(", helper.name);
    if (source.find(call) == std::string::npos && definitions.find(call) == std::string::npos) continue;
    definitions.insert(0, fmt::format("static __device__ __forceinline__ {}\n", helper.definition));
  }
  return definitions;
}

}  // namespace safetile::detail::cuda
