// The hyperbolic functions and their inverses.
#include "ir/math/coefficients.hpp"
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

// (e^size + sign e^-size) / 2. It halves first, since e^size overflows before the result does.
Expr mean_of_exponentials(Expr size, double sign) {
  const Expr half = wide_exp(widen(size), -1);
  return fma(reciprocal(half), sign / 4, half);
}

// log(1 + excess), where the excess is about 2 size once size is too large to square.
Expr log1p_of_excess(Expr size, Expr excess) {
  const Expr is_huge = size > 0x1p60;
  const Expr logarithm = log1p(select(is_huge, size, excess));
  return select(is_huge, logarithm + ln2.high, logarithm);
}

}  // namespace

Expr sinh(Expr x) {
  const Expr size = abs(x);
  return copysign(select(size < 1, sinh_tail.odd(size), mean_of_exponentials(size, -1)), x);
}

Expr cosh(Expr x) { return mean_of_exponentials(abs(x), 1); }

Expr tanh(Expr x) {
  const Expr size = abs(x);
  const Expr growth = x.is_single() ? native_exp2(size * (2 * log2e.high)) : exp(size * 2);
  return flip_sign(select(size < 0.625, tanh_tail.odd(size), fma(reciprocal(growth + 1), -2, 1)), x);
}

Expr asinh(Expr x) {
  const Expr size = abs(x);
  return copysign(log1p_of_excess(size, fma(size, size / (sqrt(fma(size, size, 1)) + 1), size)), x);
}

Expr acosh(Expr x) {
  const Expr above = x - 1;
  return select(x < 1, not_a_number, log1p_of_excess(x, above + sqrt(fma(above, above, above * 2))));
}

Expr atanh(Expr x) {
  const Expr size = abs(x);
  return copysign(log1p(size * 2 / (1 - size)) * 0.5, x);
}

}  // namespace safetile::detail::ir::math
