// The instructions that only compute.
#pragma once

#include "translate/verify/emulator/maths.hpp"
#include "translate/verify/emulator/memory.hpp"

namespace safetile::detail::port {

/// An integer, which is all in doubt if any of its operands' bits are.
inline Value integer_result(const Instruction& at, std::uint64_t bits, std::uint64_t doubt) {
  const std::uint64_t mask = low_bits(at.width);
  return {bits & mask, doubt != 0 ? mask : 0};
}

inline Value truth(bool holds, std::uint64_t doubt) { return {holds ? 1U : 0U, doubt != 0 ? 1U : 0U}; }

inline bool is_less(const Instruction& at, Value a, Value b) {
  return at.variant != 0 ? sign_extended(a.bits, at.width) < sign_extended(b.bits, at.width) : a.bits < b.bits;
}

/// Whether `exact` does not fit a signed instruction. Only for `int`: nothing that is generated overflows 64 bits.
inline bool overflows(const Instruction& at, std::uint64_t exact) {
  return at.variant != 0 && sign_extended(exact, at.width) != static_cast<std::int64_t>(exact);
}

inline Value divided(const Instruction& at, Value a, Value b) {
  if (b.bits == 0) throw Fault{"divides by zero"};
  std::uint64_t quotient = 0;
  if (at.variant == 0) {
    quotient = a.bits / b.bits;
  } else {
    const std::int64_t divisor = sign_extended(b.bits, at.width);
    quotient = divisor == -1 ? 0 - a.bits : sign_extended(a.bits, at.width) / divisor;
  }
  return integer_result(at, at.op == Op::divide ? quotient : a.bits - quotient * b.bits, a.doubt | b.doubt);
}

/// By the width or more, a GPU shifts everything out.
inline Value shifted(const Instruction& at, Value a, Value b) {
  const auto shift = [&](std::uint64_t bits) -> std::uint64_t {
    if (at.op == Op::shift_right_signed) return sign_extended(bits, at.width) >> std::min<std::uint64_t>(b.bits, 63);
    if (b.bits >= at.width) return 0;
    return at.op == Op::shift_left ? bits << b.bits : bits >> b.bits;
  };
  const std::uint64_t mask = low_bits(at.width);
  return {shift(a.bits) & mask, b.doubt != 0 ? mask : shift(a.doubt) & mask};
}

inline std::uint64_t high_product(const Instruction& at, Value a, Value b) {
  __extension__ using Wide = unsigned __int128;
  const auto widened = [&](Value x) { return at.variant != 0 ? Wide(sign_extended(x.bits, at.width)) : Wide(x.bits); };
  return static_cast<std::uint64_t>(widened(a) * widened(b) >> at.width);
}

inline Value selected(const Instruction& at, Value condition, Value a, Value b) {
  const Value chosen = condition.bits != 0 ? a : b;
  if (condition.doubt == 0) return chosen;
  if (!is_float(at.type)) return integer_result(at, chosen.bits, (a.bits ^ b.bits) | a.doubt | b.doubt);
  const Real x = real_of(at.type, a);
  const Real y = real_of(at.type, b);
  return {chosen.bits, value_of(at.type, {0, std::abs(x.value - y.value) + x.tolerance + y.tolerance}).doubt};
}

inline Value compared(const Instruction& at, Real a, Real b) {
  int relation = 8;
  if (a.value == b.value) relation = 1;
  if (a.value > b.value) relation = 2;
  if (a.value < b.value) relation = 4;
  return truth((at.variant & relation) != 0, is_toss_up(a, b) ? 1 : 0);
}

inline Value classified(const Instruction& at, Value a) {
  // LLVM's classes run from the NaNs through the negative numbers to positive infinity.
  const double x = decode(at.type, a.bits);
  int rank = 2;
  if ((a.bits & low_bits(at.width - 1)) >> fraction_bits(at.type) == 0) rank = x == 0 ? 0 : 1;
  if (std::isinf(x)) rank = 3;
  const int bit = std::signbit(x) ? 5 - rank : 6 + rank;
  return truth((at.immediate >> (std::isnan(x) ? 1 : bit) & 1) != 0, std::isnan(real_of(at.type, a).tolerance) ? 1 : 0);
}

inline Value converted(const Instruction& at, Value a) {
  const auto from = static_cast<Type>(at.variant);
  Real x = real_of(from, a);
  if (x.tolerance != 0 && fraction_bits(at.type) < fraction_bits(from) && std::isfinite(x.value)) {
    const double least = at.type == Type::f16 ? 0x1p-14 : 0;
    x.tolerance = combined(x.tolerance, std::max(std::abs(x.value), least) * rounding_of(at.type));
  }
  return value_of(at.type, x);
}

/// Saturates, as a GPU does.
inline Value truncated(const Instruction& at, Real a, bool& is_out_of_range) {
  const double end = std::ldexp(1.0, at.width - at.variant);
  const double whole = std::trunc(a.value);
  const std::uint64_t doubt = std::trunc(a.value - a.tolerance) != std::trunc(a.value + a.tolerance) ? 1 : 0;
  if (whole < end && whole >= (at.variant != 0 ? -end : 0)) {
    return integer_result(at, whole < 0 ? static_cast<std::int64_t>(whole) : static_cast<std::uint64_t>(whole), doubt);
  }
  is_out_of_range = true;
  const std::uint64_t largest = low_bits(at.width - at.variant);
  return integer_result(at, std::isnan(whole) ? 0 : (whole > 0 ? largest : ~largest), doubt);
}

inline Value floated(const Instruction& at, Value a) {
  const auto convert = [&](auto integer) {
    return at.type == Type::f32 ? static_cast<float>(integer) : static_cast<double>(integer);
  };
  const double x = at.variant != 0 ? convert(sign_extended(a.bits, at.width)) : convert(a.bits);
  return value_of(at.type, {x, a.doubt != 0 ? unknown : 0});
}

/// What an atomic operation leaves in memory.
inline Value updated(const Instruction& at, Value old, Value operand, Value expected) {
  const auto op = static_cast<AtomicOp>(at.variant);
  if (op == AtomicOp::exchange) return operand;
  if (op == AtomicOp::swap_if) return old.bits == expected.bits ? operand : old;
  if (is_float(at.type)) return value_of(at.type, sum(at.type, real_of(at.type, old), real_of(at.type, operand)));
  const bool rises = is_signed(at.type) ? sign_extended(old.bits, at.width) < sign_extended(operand.bits, at.width)
                                        : old.bits < operand.bits;
  std::uint64_t bits = 0;
  switch (op) {
    case AtomicOp::min: bits = rises ? old.bits : operand.bits; break;
    case AtomicOp::max: bits = rises ? operand.bits : old.bits; break;
    case AtomicOp::bit_and: bits = old.bits & operand.bits; break;
    case AtomicOp::bit_or: bits = old.bits | operand.bits; break;
    case AtomicOp::bit_xor: bits = old.bits ^ operand.bits; break;
    case AtomicOp::increment: bits = rises ? old.bits + 1 : 0; break;
    case AtomicOp::decrement: bits = old.bits == 0 || old.bits > operand.bits ? operand.bits : old.bits - 1; break;
    default: bits = old.bits + operand.bits;
  }
  return integer_result(at, bits, old.doubt | operand.doubt);
}

}  // namespace safetile::detail::port
