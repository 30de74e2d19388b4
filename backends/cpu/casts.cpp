#include "backends/cpu/casts.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "ir/scalar.hpp"

namespace safetile::detail::cpu {
namespace {

constexpr int single_fraction_bits = 23;
constexpr int single_bias = 127;
constexpr std::int64_t single_magnitude = 0x7FFFFFFF;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// The layout of a narrow float, read off the host's encoder so that the two cannot disagree.
struct Format {
  explicit Format(DType type)
      : padding_bits(std::countr_zero(encode_float(type, not_a_number))),
        fraction_bits(std::countr_zero(encode_float(type, 1)) - padding_bits),
        bias(static_cast<int>(encode_float(type, 1) >> (fraction_bits + padding_bits))),
        sign_bit(8 * size_of(type) - 1),
        overflow(static_cast<std::int64_t>(encode_float(type, infinity) >> padding_bits)) {}

  int dropped_bits() const { return single_fraction_bits - fraction_bits; }
  std::int64_t rebias() const { return std::int64_t{single_bias - bias} << single_fraction_bits; }
  double least_subnormal() const { return std::ldexp(1.0, 1 - bias - fraction_bits); }

  int padding_bits;
  int fraction_bits;
  int bias;
  int sign_bit;
  std::int64_t overflow;  // What too large a magnitude becomes: infinity, or the largest number.
};

// Without the instructions LLVM would call a library for each lane.
bool converts_in_hardware(const Code& code, DType type) {
  return type == DType::f16 && (code.machine().has("f16c") || code.machine().has("neon"));
}

Reg narrow_to_single(Code& code, DType from, Reg value) {
  if (converts_in_hardware(code, from)) {
    return code.convert(LLVMFPExt, LLVMBuildBitCast(code.builder(), value, code.half_type(lanes_of(value)), ""),
                        DType::f32);
  }
  const Format format(from);
  Reg bits = code.resize(value, DType::u32, false);
  Reg aligned = code.binary(LLVMShl, bits, 31 - format.sign_bit);
  if (format.bias == single_bias) return code.from_bits(DType::f32, aligned);

  Reg magnitude = code.binary(LLVMAnd, bits, (1 << format.sign_bit) - 1);
  const auto below = [&](std::int64_t limit) {
    return code.compare(LLVMIntSLT, magnitude, Code::integer(bits, limit));
  };
  Reg normal = code.binary(LLVMAdd, code.binary(LLVMShl, magnitude, format.dropped_bits()), format.rebias());
  Reg count = code.convert(LLVMSIToFP, magnitude, DType::f32);
  Reg result = code.select(below(1 << format.fraction_bits),
                           code.binary(LLVMFMul, count, Code::real(count, format.least_subnormal())),
                           code.from_bits(DType::f32, normal));
  // Infinity, where the format has one, comes right after the largest number; the rest are NaN.
  std::int64_t special = format.overflow + (std::isinf(decode_float(from, format.overflow)) ? 0 : 1);
  if (std::isinf(decode_float(from, special))) {
    result = code.select(below(special++), result, Code::real(result, infinity));
  }
  result = code.select(below(special), result, Code::real(result, not_a_number));
  return code.intrinsic("llvm.copysign", {result, code.from_bits(DType::f32, aligned)});
}

Reg round_number_to_narrow(Code& code, DType to, Reg value) {
  if (converts_in_hardware(code, to)) {
    return code.convert(LLVMBitCast, LLVMBuildFPTrunc(code.builder(), value, code.half_type(lanes_of(value)), ""), to);
  }
  const Format format(to);
  const auto round_off = [&](Reg exact) {
    Reg odd = code.binary(LLVMAnd, code.binary(LLVMLShr, exact, format.dropped_bits()), 1);
    Reg nudged = code.add(code.binary(LLVMAdd, exact, (1 << (format.dropped_bits() - 1)) - 1), odd);
    return code.binary(LLVMLShr, nudged, format.dropped_bits());
  };
  Reg bits = code.to_bits(DType::f32, value);
  if (format.bias == single_bias)
    return code.resize(code.binary(LLVMShl, round_off(bits), format.padding_bits), to, false);

  Reg magnitude = code.binary(LLVMAnd, bits, single_magnitude);
  Reg normal = round_off(code.binary(LLVMSub, magnitude, format.rebias()));
  // Adding a number whose last place is the least subnormal makes the processor do the rounding.
  Reg rounder = Code::real(value, std::ldexp(format.least_subnormal(), single_fraction_bits));
  Reg absolute = code.from_bits(DType::f32, magnitude);
  Reg subnormal = code.binary(LLVMSub, code.to_bits(DType::f32, code.binary(LLVMFAdd, absolute, rounder)),
                              code.to_bits(DType::f32, rounder));
  Reg is_small = code.compare(LLVMRealOLT, absolute, Code::real(value, std::ldexp(1.0, 1 - format.bias)));
  Reg limited =
      code.intrinsic("llvm.umin", {code.select(is_small, subnormal, normal), Code::integer(bits, format.overflow)});
  Reg sign = code.binary(LLVMShl, code.binary(LLVMLShr, bits, 31), format.sign_bit);
  return code.resize(code.binary(LLVMOr, limited, sign), to, false);
}

Reg single_to_narrow(Code& code, DType to, Reg value) {
  return code.select(code.compare(LLVMRealUNO, value, value), code.constant(to, encode_float(to, not_a_number)),
                     round_number_to_narrow(code, to, value));
}

// These two keep a sticky low bit in place of what they drop, so that narrowing further rounds only once.
Reg to_single_rounding_to_odd(Code& code, Reg value) {
  Reg nearest = code.convert(LLVMFPTrunc, value, DType::f32);
  Reg back = code.convert(LLVMFPExt, nearest, DType::f64);
  Reg grew = code.compare(LLVMRealOGT, code.intrinsic("llvm.fabs", {back}), code.intrinsic("llvm.fabs", {value}));
  Reg truncated = code.add(code.to_bits(DType::f32, nearest), code.resize(grew, DType::u32, true));
  Reg inexact = code.resize(code.compare(LLVMRealONE, back, value), DType::u32, false);
  return code.from_bits(DType::f32, code.binary(LLVMOr, truncated, inexact));
}

Reg to_double_rounding_to_odd(Code& code, DType from, Reg value) {
  if (size_of(from) == 8) {
    constexpr std::int64_t low_bits = 0x7FF;
    constexpr std::int64_t exact_limit = std::int64_t{1} << 53;
    Reg carry = code.binary(LLVMAdd, code.binary(LLVMAnd, value, low_bits), low_bits);
    Reg sticky = code.binary(LLVMAnd, code.binary(LLVMOr, value, carry), ~low_bits);
    const std::int64_t below_zero = is_signed(from) ? exact_limit : 0;
    Reg is_exact = code.compare(LLVMIntULE, code.binary(LLVMAdd, value, below_zero),
                                Code::integer(value, below_zero + exact_limit));
    value = code.select(is_exact, value, sticky);
  }
  return emit_cast(code, DType::f64, from, value);
}

// LLVM's saturating intrinsics mean the same, but x86 runs them a lane at a time.
Reg real_to_integer(Code& code, DType to, Reg value) {
  const double limit = std::ldexp(1.0, 8 * size_of(to) - (is_signed(to) ? 1 : 0));
  Reg result = code.convert(is_signed(to) ? LLVMFPToSI : LLVMFPToUI, value, to);
  result = code.select(code.compare(LLVMRealOGE, value, Code::real(value, limit)), code.constant(to, ir::highest(to)),
                       result);
  result = code.select(code.compare(LLVMRealOLE, value, Code::real(value, is_signed(to) ? -limit : 0)),
                       code.constant(to, ir::lowest(to)), result);
  return code.select(code.compare(LLVMRealUNO, value, value), code.constant(to, 0), result);
}

// An f32 that rounds to every narrow float as `value` itself would.
Reg to_single_for_narrowing(Code& code, DType from, Reg value) {
  if (from == DType::f64) return to_single_rounding_to_odd(code, value);
  if (from == DType::f32 || size_of(from) <= 2) return emit_cast(code, DType::f32, from, value);
  return to_single_rounding_to_odd(code, to_double_rounding_to_odd(code, from, value));
}

}  // namespace

Reg emit_cast(Code& code, DType to, DType from, Reg value) {
  if (to == from) return value;
  if (is_narrow_float(from)) return emit_cast(code, to, DType::f32, narrow_to_single(code, from, value));
  if (is_narrow_float(to)) return single_to_narrow(code, to, to_single_for_narrowing(code, from, value));
  if (is_float(from)) {
    if (to == DType::boolean) return code.compare(LLVMRealUNE, value, Code::real(value, 0));
    if (is_integer(to)) return real_to_integer(code, to, value);
    return code.convert(to == DType::f64 ? LLVMFPExt : LLVMFPTrunc, value, to);
  }
  if (to == DType::boolean) return code.compare(LLVMIntNE, value, Code::integer(value, 0));
  if (is_integer(to)) return code.resize(value, to, is_signed(from));
  return code.convert(is_signed(from) ? LLVMSIToFP : LLVMUIToFP, value, to);
}

}  // namespace safetile::detail::cpu
