// Logarithms. native_log2 is of no use here: near 1, only its absolute error is small.
#include <numbers>

#include "ir/math/coefficients.hpp"
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

// x = 2^n (1 + f), with 1 + f within a factor of sqrt(2) of 1.
struct Reduced {
  Expr n;
  Expr f;
};

Reduced reduce(Expr x) {
  const auto [mantissa, exponent] = decompose(x, std::numbers::sqrt2 / 2);
  return {exponent.cast(x.dtype()), mantissa - 1};
}

Expr log1p_near_zero(Expr f) {
  if (f.is_single()) return fma(log_tail(f) * f, f, f);
  // 2 atanh(s), whose first term 2s is f - sf.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  return fma(s, fma(fma(atanh_tail(square), square, two_thirds.high), square, -f), f);
}

Expr add_octaves(Expr logarithm, Expr n) {
  const Wide octave = widen(n, ln2);
  return fma(n, octave.high, fma(n, octave.low, logarithm));
}

}  // namespace

Expr with_log_limits(Expr x, Expr result) {
  const Expr if_not_positive = select(x == 0, -infinity, x.number(not_a_number));
  return select(x > 0, select(x < infinity, result, x), if_not_positive);
}

// n ln(2) + 2 atanh(s), for s = f / (2 + f).
Wide wide_log(Expr x) {
  const auto [n, f] = reduce(x);
  const Wide divisor = exact_ordered_sum(x.number(2), f);
  const Expr inverse = reciprocal(divisor.high);
  const Expr quotient = f * inverse;
  const Wide s{quotient, fma(-quotient, divisor.low, fma(-quotient, divisor.high, f)) * inverse};
  const Wide square = multiply(s, s);
  const Wide tail = add(widen(x, two_thirds), exact_product(square.high, atanh_tail(square.high)));
  const Wide series = add(widen(x.number(2)), multiply(square, tail));
  return add(multiply(widen(x, ln2), n), multiply(s, series));
}

Expr log(Expr x) {
  const auto [n, f] = reduce(x);
  return with_log_limits(x, add_octaves(log1p_near_zero(f), n));
}

Expr log2(Expr x) {
  const auto [n, f] = reduce(x);
  return with_log_limits(x, fma(log1p_near_zero(f), log2e.high, n));
}

// In two words, so that powers of ten give whole numbers.
Expr log10(Expr x) { return with_log_limits(x, multiply(wide_log(x), widen(x, log10e)).rounded()); }

Expr log1p(Expr x) {
  const Expr sum = x + 1;
  const Expr lost = x - (sum - 1);
  const auto [n, f] = reduce(sum);
  const Expr result = add_octaves(fma(lost, reciprocal(sum), log1p_near_zero(f)), n);
  return select(sum == 1, x, with_log_limits(sum, result));
}

}  // namespace safetile::detail::ir::math
