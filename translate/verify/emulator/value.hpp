// The emulator's values. Each carries how far a correct port may differ from it, which gives every element of a result
// a tolerance of its own.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "translate/verify/numbers.hpp"

namespace safetile::detail::port {

/// `doubt` is as wide as `bits`, so that it survives whatever copies, packs or shuffles them. A float's is its
/// tolerance, and an integer's marks the bits that rounding could change. All ones, a NaN, means unknown in both.
struct Value {
  std::uint64_t bits = 0;
  std::uint64_t doubt = 0;
};

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// A float's `Value`, decoded.
struct Real {
  double value = 0;
  double tolerance = 0;
};

inline Real real_of(Type type, Value from) {
  // A half's tolerance may be too small for a half.
  return {decode(type, from.bits), std::abs(decode(type == Type::f16 ? Type::bf16 : type, from.doubt))};
}

inline Value value_of(Type type, Real from) {
  if (size_of(type) > 2) return {encode(type, from.value), encode(type, from.tolerance)};
  return {encode(type, from.value), from.tolerance == 0 ? 0 : encode(Type::bf16, from.tolerance)};
}

/// Errors are taken as independent. Adding them up would soon hide a term that is missing from a long sum.
inline double combined(double a, double b, double c = 0) {
  const double sum = a + b + c;
  return sum > 1e-150 && sum < 1e150 ? std::sqrt(a * a + b * b + c * c) : sum;
}

/// What one operation adds to the tolerance, relative to its magnitude. The margin covers other orders of summation.
constexpr double rounding_of(Type type) { return epsilon_of(type) * (size_of(type) == 2 ? 2 : 32); }

/// Whether a number has as few digits as a small integer. Arithmetic among such numbers is exact everywhere.
inline bool is_short(Type type, double value) {
  const int digits = size_of(type) == 2 ? fraction_bits(type) : fraction_bits(type) * 2 / 3;
  return (std::bit_cast<std::uint64_t>(value) & low_bits(52 - digits)) == 0;
}

/// The result of an operation on `a` and `b` which inherits the errors `from_a` and `from_b`, and rounds at `scale`.
inline Real rounded(Type type, double result, Real a, Real b, double from_a, double from_b, double scale) {
  const double inherited = a.tolerance + b.tolerance;
  if (!std::isfinite(result) || std::isinf(b.value)) return {result, std::isnan(inherited) ? unknown : 0};
  if (inherited == 0 && is_short(type, result) && is_short(type, a.value) && is_short(type, b.value))
    return {result, 0};
  return {result, combined(from_a, from_b, scale * rounding_of(type))};
}

inline Real sum(Type type, Real a, Real b) {
  const double result = a.value + b.value;
  const double scale = std::max(std::max(std::abs(a.value), std::abs(b.value)), std::abs(result));
  return rounded(type, result, a, b, a.tolerance, b.tolerance, scale);
}

inline Real product(Type type, Real a, Real b, bool may_be_tf32) {
  constexpr double tf32_scale = 0x1p-7 / rounding_of(Type::f32);
  const double result = a.value * b.value;
  const double scale = std::abs(result) * (may_be_tf32 && type == Type::f32 ? tf32_scale : 1);
  return rounded(type, result, a, b, a.tolerance * std::abs(b.value), b.tolerance * std::abs(a.value), scale);
}

inline Real quotient(Type type, Real a, Real b) {
  const double result = a.value / b.value;
  const double divisor = std::abs(b.value);
  if (b.tolerance > divisor) return {result, unknown};
  return rounded(type, result, a, b, a.tolerance / divisor, b.tolerance / divisor * std::abs(result), std::abs(result));
}

/// Whether rounding could put two floats in another order. Those that are alike in all were likely computed alike.
inline bool is_toss_up(Real a, Real b) {
  const double tolerance = a.tolerance + b.tolerance;
  if (tolerance == 0 || (a.value == b.value && a.tolerance == b.tolerance)) return false;
  return std::isnan(tolerance) || std::abs(a.value - b.value) <= tolerance;
}

}  // namespace safetile::detail::port
