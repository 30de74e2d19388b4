// The error and gamma functions.
#include "ir/math/coefficients.hpp"
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

Expr erfc_of_size(Expr size) {
  const Expr x = min(size, size.is_single() ? 10.2 : 28);  // The result is 0 from here on.
  const Expr t = (x - 3) / (x + 3);
  const Expr gaussian = wide_exp(negate(exact_product(x, x)));
  return fma(gaussian, scaled_erfc(t), gaussian) / fma(x, 2, 1);
}

// log |gamma(x)|, for a finite x that is no pole. Stirling's series needs an argument of 8 or more, so a smaller one
// steps up by gamma(x + 1) = x gamma(x); a negative one is reflected by gamma(-x) gamma(x) = -pi / (x sin(pi x)).
Wide wide_log_gamma(Expr x) {
  constexpr int steps = 8;
  const Expr size = abs(x);
  const Expr is_small = size < steps;
  const Expr is_negative = x < 0;

  const Wide z = exact_sum(size, select(is_small, steps, x.number(0)));
  const Expr inverse = reciprocal(z.high);
  const Wide log_z_less_one = add(wide_log(z.high), {x.number(-1), z.low * inverse});
  const Wide leading = multiply(add(z, widen(x.number(-0.5))), log_z_less_one);
  const Wide series = add(widen(x, stirling_offset), widen(stirling_tail(inverse * inverse) * inverse));

  Wide rising = exact_sum(size, 1);
  for (int step = 2; step < steps; ++step) rising = multiply(rising, exact_sum(size, step));
  rising = select(is_small, rising, widen(x.number(1)));
  const Wide log_rising = add(wide_log(rising.high), widen(rising.low * reciprocal(rising.high)));
  const Wide stepped = add(add(leading, series), negate(log_rising));

  const Expr sine = sinpi_over_pi_tail.odd(abs(size - rint(size)));
  const Expr divisor = select(is_negative, sine, 1) * select(is_small ^ is_negative, size, 1);
  return add(select(is_negative, negate(stepped), stepped), negate(wide_log(divisor)));
}

}  // namespace

Expr erf(Expr x) {
  const Expr size = abs(x);
  const Expr complement = x.is_single() ? native_exp2(log2_erfc(min(size, 4) - 1)) : erfc_of_size(size);
  return flip_sign(select(size < 1, fma(erf_tail(size * size), size, size), 1 - complement), x);
}

Expr erfc(Expr x) {
  const Expr complement = erfc_of_size(abs(x));
  return select(x < 0, 2 - complement, complement);
}

Expr tgamma(Expr x) {
  const Expr size = wide_exp(wide_log_gamma(min(x, 200)));  // It has overflowed by 200.
  const Expr result = select((x < 0) & is_odd(apply(Opcode::floor, {x})), -size, size);
  const Expr is_undefined = is_nan(x) | ((x < 0) & (trunc(x) == x));
  return select(is_undefined, not_a_number, select(x == 0, flip_sign(x.number(infinity), x), result));
}

Expr lgamma(Expr x) {
  const Expr general = wide_log_gamma(x).high;
  const Expr near_zeros = fma((x - 1) * (x - 2), lgamma_near_zeros(x - 1.625), 0);
  // An overflow leaves NaN in two-word arithmetic.
  const Expr is_infinite = is_nan(general) | ((x <= 0) & (trunc(x) == x));
  return select(is_nan(x), x, select(is_infinite, infinity, select((x > 0.75) & (x < 2.5), near_zeros, general)));
}

}  // namespace safetile::detail::ir::math
