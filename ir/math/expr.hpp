// Lets the expansions of maths functions read as formulas: each operator appends one element-wise operation.
#pragma once

#include <initializer_list>
#include <limits>
#include <type_traits>

#include "ir/builder.hpp"

namespace safetile::detail::ir::math {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A value, with the builder that makes what is computed from it.
struct Expr {
  Builder* builder;
  Value value;

  DType dtype() const { return builder->dtype(value); }
  int width() const { return 8 * size_of(dtype()); }
  bool is_single() const { return dtype() == DType::f32; }
  int fraction_bits() const { return is_single() ? 23 : 52; }
  int bias() const { return is_single() ? 127 : 1023; }
  DType signed_type() const { return width() == 32 ? DType::i32 : DType::i64; }
  DType unsigned_type() const { return width() == 32 ? DType::u32 : DType::u64; }

  Expr cast(DType to) const { return {builder, builder->cast(value, to)}; }
  Expr bitcast(DType to) const { return {builder, builder->bitcast(value, to)}; }
  /// A number in the type of this.
  Expr number(double real) const { return {builder, builder->number(value, real)}; }
};

/// An expression, or a number that takes the type of the expressions beside it.
struct Operand {
  Operand(Expr given) : expr(given) {}
  Operand(double given) : real(given) {}
  template <class Integer>
    requires std::is_integral_v<Integer>
  Operand(Integer given) : real(static_cast<double>(given)), bits(static_cast<Bits>(given)) {}

  Expr expr{nullptr, no_value};
  double real = 0;
  Bits bits = 0;
};

Expr apply(Opcode code, std::initializer_list<Operand> operands);

inline Expr operator+(Operand a, Operand b) { return apply(Opcode::add, {a, b}); }
inline Expr operator-(Operand a, Operand b) { return apply(Opcode::sub, {a, b}); }
inline Expr operator*(Operand a, Operand b) { return apply(Opcode::mul, {a, b}); }
inline Expr operator/(Operand a, Operand b) { return apply(Opcode::div, {a, b}); }
inline Expr operator&(Operand a, Operand b) { return apply(Opcode::bit_and, {a, b}); }
inline Expr operator|(Operand a, Operand b) { return apply(Opcode::bit_or, {a, b}); }
inline Expr operator^(Operand a, Operand b) { return apply(Opcode::bit_xor, {a, b}); }
inline Expr operator<<(Operand a, Operand b) { return apply(Opcode::shl, {a, b}); }
inline Expr operator>>(Operand a, Operand b) { return apply(Opcode::shr, {a, b}); }
inline Expr operator<(Operand a, Operand b) { return apply(Opcode::lt, {a, b}); }
inline Expr operator>(Operand a, Operand b) { return apply(Opcode::lt, {b, a}); }
inline Expr operator<=(Operand a, Operand b) { return apply(Opcode::le, {a, b}); }
inline Expr operator>=(Operand a, Operand b) { return apply(Opcode::le, {b, a}); }
inline Expr operator==(Operand a, Operand b) { return apply(Opcode::eq, {a, b}); }
inline Expr operator!=(Operand a, Operand b) { return apply(Opcode::ne, {a, b}); }
inline Expr operator-(Expr a) { return apply(Opcode::neg, {a}); }
inline Expr operator~(Expr a) { return apply(Opcode::bit_not, {a}); }

inline Expr select(Expr condition, Operand a, Operand b) { return apply(Opcode::select, {condition, a, b}); }
inline Expr fma(Operand a, Operand b, Operand c) { return apply(Opcode::fma, {a, b, c}); }
inline Expr min(Operand a, Operand b) { return apply(Opcode::min, {a, b}); }
inline Expr max(Operand a, Operand b) { return apply(Opcode::max, {a, b}); }
inline Expr clamp(Expr x, double low, double high) { return min(max(x, low), high); }
inline Expr abs(Expr x) { return apply(Opcode::abs, {x}); }
inline Expr sqrt(Expr x) { return apply(Opcode::sqrt, {x}); }
inline Expr rint(Expr x) { return apply(Opcode::rint, {x}); }
inline Expr trunc(Expr x) { return apply(Opcode::trunc, {x}); }
inline Expr native_exp2(Expr x) { return apply(Opcode::native_exp2, {x}); }
inline Expr is_nan(Expr x) { return apply(Opcode::ne, {x, x}); }
inline Expr is_finite(Expr x) { return abs(x) < infinity; }
inline Expr sign_bit(Expr x) { return x.bitcast(x.signed_type()) < 0; }
inline Expr is_odd(Expr x) { return abs(fma(rint(x * 0.5), -2, x)) == 1; }

/// 1 / x within 1 ULP, where neither is subnormal.
Expr reciprocal(Expr x);
/// `x`, negated if the sign bit of the float or integer `sign` is set.
Expr flip_sign(Expr x, Expr sign);
/// 2^n for a signed integer n in the normal range, as the float of the same width.
Expr power_of_two(Expr n);
/// x 2^n, for x near 1 and n up to twice the normal range. It rounds once.
Expr scale(Expr x, Expr n);

struct Decomposed {
  Expr mantissa;
  Expr exponent;  ///< A signed integer of the same width.
};
/// Writes a positive, finite x as mantissa 2^exponent, with the mantissa in [lowest, 2 lowest).
Decomposed decompose(Expr x, double lowest = 1);

/// A real number to twice the precision of a double.
struct Constant {
  double high;
  double low;
};

/// Coefficients for each type, highest power first.
struct Polynomial {
  std::initializer_list<double> for_single;
  std::initializer_list<double> for_double;

  Expr operator()(Expr x) const;
  /// x + x^3 P(x^2).
  Expr odd(Expr x) const;
};

}  // namespace safetile::detail::ir::math
