#include "backends/cpu/arithmetic.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>

#include <limits>
#include <numbers>

#include "backends/cpu/casts.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::cpu {
namespace {

constexpr int fraction_bits = 23;
constexpr int exponent_bias = 127;

// The processor traps on a divisor of 0, and on the lowest integer over -1, so neither reaches it.
Reg divide(Code& code, DType type, Reg a, Reg b) {
  Reg by_zero = code.compare(LLVMIntEQ, b, Code::integer(b, 0));
  Reg negates = is_signed(type) ? code.compare(LLVMIntEQ, b, Code::integer(b, -1)) : code.boolean(false);
  Reg divisor = code.select(code.binary(LLVMOr, by_zero, negates), Code::integer(b, 1), b);
  Reg quotient = code.binary(is_signed(type) ? LLVMSDiv : LLVMUDiv, a, divisor);
  return code.select(by_zero, Code::integer(a, 0), code.select(negates, code.mul(a, Code::integer(a, -1)), quotient));
}

Reg remainder(Code& code, DType type, Reg a, Reg b) {
  Reg rest = code.binary(LLVMSub, a, code.mul(divide(code, type, a, b), b));
  return code.select(code.compare(LLVMIntEQ, b, Code::integer(b, 0)), Code::integer(a, 0), rest);
}

Reg shift(Code& code, LLVMOpcode direction, DType type, Reg a, Reg count) {
  Reg most = Code::integer(count, 8 * size_of(type) - 1);
  if (direction == LLVMAShr) return code.binary(direction, a, code.intrinsic("llvm.umin", {count, most}));
  return code.select(code.compare(LLVMIntULE, count, most), code.binary(direction, a, count), Code::integer(a, 0));
}

Reg emit_integer(Code& code, Opcode opcode, DType type, const Regs& operands) {
  Reg a = operands.front();
  Reg b = operands.back();
  const bool sign = is_signed(type);
  const auto negated = [&] { return LLVMBuildNeg(code.builder(), a, ""); };
  switch (opcode) {
    case Opcode::neg: return negated();
    case Opcode::abs: return sign ? code.intrinsic("llvm.smax", {a, negated()}) : a;
    case Opcode::bit_not: return code.binary(LLVMXor, a, -1);
    case Opcode::add: return code.binary(LLVMAdd, a, b);
    case Opcode::sub: return code.binary(LLVMSub, a, b);
    case Opcode::mul: return code.binary(LLVMMul, a, b);
    case Opcode::div: return divide(code, type, a, b);
    case Opcode::rem: return remainder(code, type, a, b);
    case Opcode::min: return code.intrinsic(sign ? "llvm.smin" : "llvm.umin", operands);
    case Opcode::max: return code.intrinsic(sign ? "llvm.smax" : "llvm.umax", operands);
    case Opcode::bit_and: return code.binary(LLVMAnd, a, b);
    case Opcode::bit_or: return code.binary(LLVMOr, a, b);
    case Opcode::bit_xor: return code.binary(LLVMXor, a, b);
    case Opcode::shl: return shift(code, LLVMShl, type, a, b);
    case Opcode::shr: return shift(code, sign ? LLVMAShr : LLVMLShr, type, a, b);
    case Opcode::eq: return code.compare(LLVMIntEQ, a, b);
    case Opcode::ne: return code.compare(LLVMIntNE, a, b);
    case Opcode::lt: return code.compare(sign ? LLVMIntSLT : LLVMIntULT, a, b);
    case Opcode::le: return code.compare(sign ? LLVMIntSLE : LLVMIntULE, a, b);
    default: ir::internal_error(fmt::format("the CPU has no {} of an integer", ir::info(opcode).name));
  }
}

// The coefficients start with the constant term.
Reg polynomial(Code& code, Reg x, const std::vector<double>& coefficients) {
  Reg sum = Code::real(x, coefficients.back());
  for (auto term = coefficients.rbegin() + 1; term != coefficients.rend(); ++term) {
    sum = emit_multiply_add(code, DType::f32, sum, x, Code::real(x, *term));
  }
  return sum;
}

// 2^n times the Taylor series of 2^(x - n). 2^n is applied in halves, which reach infinity and the subnormals.
Reg exp2(Code& code, Reg x) {
  x = code.select(code.compare(LLVMRealOLT, x, Code::real(x, -152)), Code::real(x, -152), x);
  x = code.select(code.compare(LLVMRealOGT, x, Code::real(x, 129)), Code::real(x, 129), x);
  Reg rounder = Code::real(x, 0x1.8p23 + 2 * exponent_bias);  // Adding it leaves n and both biases in the low bits.
  Reg biased = code.binary(LLVMFAdd, x, rounder);
  std::vector<double> series{1};
  for (int degree = 1; degree <= 7; ++degree) series.push_back(series.back() * std::numbers::ln2 / degree);
  Reg result = polynomial(code, code.binary(LLVMFSub, x, code.binary(LLVMFSub, biased, rounder)), series);
  Reg exponents = code.to_bits(DType::f32, biased);
  Reg half = code.binary(LLVMLShr, exponents, 1);
  for (Reg part : {half, code.binary(LLVMSub, exponents, half)}) {
    result = code.binary(LLVMFMul, result, code.from_bits(DType::f32, code.binary(LLVMShl, part, fraction_bits)));
  }
  return result;
}

// n + 2 atanh((m - 1) / (m + 1)) / ln(2), where x = m 2^n and m is within a factor of sqrt(2) of 1.
Reg log2(Code& code, Reg x) {
  using Limits = std::numeric_limits<float>;
  Reg is_subnormal = code.compare(LLVMRealOLT, x, Code::real(x, Limits::min()));
  Reg bits = code.to_bits(DType::f32, code.select(is_subnormal, code.binary(LLVMFMul, x, Code::real(x, 0x1p24)), x));
  Reg lowest_m = code.constant(DType::u32, bits_of(std::numbers::sqrt2_v<float> / 2));
  Reg n = code.binary(LLVMAShr, code.binary(LLVMSub, bits, lowest_m), fraction_bits);
  Reg m = code.from_bits(DType::f32, code.binary(LLVMSub, bits, code.binary(LLVMShl, n, fraction_bits)));
  n = code.select(is_subnormal, code.binary(LLVMSub, n, 24), n);
  Reg one = Code::real(x, 1);
  Reg ratio = code.binary(LLVMFDiv, code.binary(LLVMFSub, m, one), code.binary(LLVMFAdd, m, one));
  std::vector<double> series;
  for (int degree = 1; degree <= 9; degree += 2) series.push_back(2 * std::numbers::log2e / degree);
  Reg result = emit_multiply_add(code, DType::f32, ratio, polynomial(code, code.binary(LLVMFMul, ratio, ratio), series),
                                 code.convert(LLVMSIToFP, n, DType::f32));
  result = code.select(code.compare(LLVMRealOEQ, x, Code::real(x, Limits::infinity())), x, result);
  result = code.select(code.compare(LLVMRealOEQ, x, Code::real(x, 0)), Code::real(x, -Limits::infinity()), result);
  return code.select(code.compare(LLVMRealULT, x, Code::real(x, 0)), Code::real(x, Limits::quiet_NaN()), result);
}

Reg emit_real(Code& code, Opcode opcode, const Regs& operands) {
  Reg a = operands.front();
  Reg b = operands.back();
  switch (opcode) {
    case Opcode::neg: return LLVMBuildFNeg(code.builder(), a, "");
    case Opcode::abs: return code.intrinsic("llvm.fabs", operands);
    case Opcode::add: return code.binary(LLVMFAdd, a, b);
    case Opcode::sub: return code.binary(LLVMFSub, a, b);
    case Opcode::mul: return code.binary(LLVMFMul, a, b);
    case Opcode::div: return code.binary(LLVMFDiv, a, b);
    case Opcode::min: return code.intrinsic("llvm.minimum", operands);
    case Opcode::max: return code.intrinsic("llvm.maximum", operands);
    case Opcode::fma: return code.intrinsic("llvm.fma", operands);
    case Opcode::sqrt: return code.intrinsic("llvm.sqrt", operands);
    case Opcode::floor: return code.intrinsic("llvm.floor", operands);
    case Opcode::ceil: return code.intrinsic("llvm.ceil", operands);
    case Opcode::trunc: return code.intrinsic("llvm.trunc", operands);
    case Opcode::rint: return code.intrinsic("llvm.rint", operands);
    case Opcode::settle: return a;
    case Opcode::eq: return code.compare(LLVMRealOEQ, a, b);
    case Opcode::ne: return code.compare(LLVMRealUNE, a, b);
    case Opcode::lt: return code.compare(LLVMRealOLT, a, b);
    case Opcode::le: return code.compare(LLVMRealOLE, a, b);
    case Opcode::native_exp2: return exp2(code, a);
    case Opcode::native_log2: return log2(code, a);
    case Opcode::native_recip: return code.binary(LLVMFDiv, Code::real(a, 1), a);
    case Opcode::native_rsqrt: return code.binary(LLVMFDiv, Code::real(a, 1), code.intrinsic("llvm.sqrt", operands));
    default: ir::internal_error(fmt::format("the CPU has no {} of a float", ir::info(opcode).name));
  }
}

}  // namespace

Reg emit_elementwise(Code& code, Opcode opcode, DType result, DType operand, const Regs& operands) {
  switch (opcode) {
    case Opcode::select: return code.select(operands[0], operands[1], operands[2]);
    case Opcode::cast: return emit_cast(code, result, operand, operands[0]);
    case Opcode::bitcast:
      return code.convert(result == DType::boolean ? LLVMTrunc : LLVMBitCast, code.to_bits(operand, operands[0]),
                          result);
    default:
      return is_float(operand) ? emit_real(code, opcode, operands) : emit_integer(code, opcode, operand, operands);
  }
}

Reg emit_combine(Code& code, Combine how, DType type, Reg old, Reg value) {
  const auto apply = [&](Opcode opcode) {
    const DType wide = compute_type(type);
    const Regs operands{emit_cast(code, wide, type, old), emit_cast(code, wide, type, value)};
    return emit_cast(code, type, wide, emit_elementwise(code, opcode, wide, wide, operands));
  };
  switch (how) {
    case Combine::exchange: return value;
    case Combine::add: return apply(Opcode::add);
    case Combine::min: return apply(Opcode::min);
    case Combine::max: return apply(Opcode::max);
    case Combine::bit_and: return apply(Opcode::bit_and);
    case Combine::bit_or: return apply(Opcode::bit_or);
    case Combine::bit_xor: return apply(Opcode::bit_xor);
    case Combine::compare_exchange: break;
  }
  ir::internal_error("compare_exchange needs an expected value");
}

Reg emit_multiply_add(Code& code, DType type, Reg a, Reg b, Reg c) {
  return is_float(type) ? code.intrinsic("llvm.fmuladd", {a, b, c}) : code.add(code.mul(a, b), c);
}

}  // namespace safetile::detail::cpu
