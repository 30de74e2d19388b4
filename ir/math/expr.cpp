#include "ir/math/expr.hpp"

#include <cmath>
#include <optional>

namespace safetile::detail::ir::math {

Expr apply(Opcode code, std::initializer_list<Operand> operands) {
  // The last, since the first operand of a select is its condition.
  Expr like = operands.begin()->expr;
  for (const Operand& operand : operands) {
    if (operand.expr.builder != nullptr) like = operand.expr;
  }
  Values values;
  for (const Operand& operand : operands) {
    if (operand.expr.builder != nullptr) {
      values.push_back(operand.expr.value);
    } else if (is_float(like.dtype())) {
      values.push_back(like.number(operand.real).value);
    } else {
      values.push_back(like.builder->constant(like.dtype(), operand.bits));
    }
  }
  return {like.builder, like.builder->apply(code, std::move(values))};
}

Expr reciprocal(Expr x) { return x.is_single() ? apply(Opcode::native_recip, {x}) : 1 / x; }

Expr flip_sign(Expr x, Expr sign) {
  const DType bits = x.unsigned_type();
  return (x.bitcast(bits) ^ (sign.bitcast(bits) & (Bits{1} << (x.width() - 1)))).bitcast(x.dtype());
}

Expr power_of_two(Expr n) {
  return n.width() == 32 ? ((n + 127) << 23).bitcast(DType::f32) : ((n + 1023) << 52).bitcast(DType::f64);
}

Expr scale(Expr x, Expr n) {
  const Expr half = n >> 1;
  return x * power_of_two(half) * power_of_two(n - half);
}

Decomposed decompose(Expr x, double lowest) {
  const int shift = x.fraction_bits();
  const DType integer = x.signed_type();
  const Expr is_subnormal = x < std::ldexp(1.0, 1 - x.bias());
  const Expr bits = select(is_subnormal, x * std::ldexp(1.0, shift), x).bitcast(integer);
  const Expr exponent = (bits - x.number(lowest).bitcast(integer)) >> shift;
  return {(bits - (exponent << shift)).bitcast(x.dtype()), select(is_subnormal, exponent - shift, exponent)};
}

Expr Polynomial::operator()(Expr x) const {
  std::optional<Expr> sum;
  for (const double coefficient : x.is_single() ? for_single : for_double) {
    sum.emplace(sum.has_value() ? fma(*sum, x, coefficient) : x.number(coefficient));
  }
  return *sum;
}

Expr Polynomial::odd(Expr x) const {
  const Expr square = x * x;
  return fma((*this)(square)*square, x, x);
}

}  // namespace safetile::detail::ir::math
