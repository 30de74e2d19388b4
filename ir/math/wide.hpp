// Arithmetic on sums of two floats, for the steps whose error a later step magnifies.
#pragma once

#include "ir/math/expr.hpp"

namespace safetile::detail::ir::math {

/// high + low, where low is near or below the last place of high.
struct Wide {
  Expr high;
  Expr low;

  Expr rounded() const { return high + low; }
};

inline Wide widen(Expr x) { return {x, x.number(0)}; }

/// `constant` times a power of two, in the type of `like`.
inline Wide widen(Expr like, Constant constant, double factor = 1) {
  const double high = like.is_single() ? static_cast<float>(constant.high) : constant.high;
  return {like.number(high * factor), like.number((constant.high - high + constant.low) * factor)};
}

/// Needs |a| >= |b|, or a = 0.
inline Wide exact_ordered_sum(Expr a, Expr b) {
  const Expr sum = a + b;
  return {sum, b - (sum - a)};
}

inline Wide exact_sum(Expr a, Operand b) {
  const Expr sum = a + b;
  const Expr from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

inline Wide exact_product(Expr a, Expr b) {
  // Not a * b, which a back end may contract into a later sum, and so count the low part twice.
  const Expr product = fma(a, b, 0);
  return {product, fma(a, b, -product)};
}

inline Wide negate(Wide a) { return {-a.high, -a.low}; }

inline Wide add(Wide a, Wide b) {
  const Wide sum = exact_sum(a.high, b.high);
  return exact_ordered_sum(sum.high, sum.low + (a.low + b.low));
}

inline Wide multiply(Wide a, Expr b) {
  const Wide product = exact_product(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

inline Wide multiply(Wide a, Wide b) {
  const Wide product = multiply(a, b.high);
  return {product.high, fma(a.high, b.low, product.low)};
}

inline Wide select(Expr condition, Wide a, Wide b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

/// e^x 2^doublings, within about 0.7 ULP. The low part is ignored where the result is 0 or infinite.
Expr wide_exp(Wide x, int doublings = 0);
/// The logarithm of a positive, finite x, to about 11 bits more than its type has.
Wide wide_log(Expr x);
/// `result` for a positive, finite x, and else what every logarithm gives.
Expr with_log_limits(Expr x, Expr result);

}  // namespace safetile::detail::ir::math
