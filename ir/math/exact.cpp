// The functions of floats whose results are exact, or rounded once.
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

// These two work on integers held in doubles, and give the residue nearest to zero.
Expr residue(Expr a, Expr modulus) { return fma(-rint(a / modulus), modulus, a); }

Expr residue_of_product(Expr a, Expr b, Expr modulus) {
  const Wide product = exact_product(a, b);
  return residue(residue(product.high, modulus) + product.low, modulus);
}

Expr unless_nan(Expr x, Expr y, Expr result) { return select(is_nan(x), y, select(is_nan(y), x, result)); }

}  // namespace

Expr copysign(Expr x, Expr y) {
  const Bits magnitude = ~Bits{0} >> (65 - x.width());
  return flip_sign((x.bitcast(x.unsigned_type()) & magnitude).bitcast(x.dtype()), y);
}

Expr round(Expr x) {
  const Expr whole = trunc(x);
  return select(abs(x - whole) >= 0.5, whole + flip_sign(x.number(1), x), whole);
}

Expr fmin(Expr x, Expr y) { return unless_nan(x, y, min(x, y)); }
Expr fmax(Expr x, Expr y) { return unless_nan(x, y, max(x, y)); }
Expr fdim(Expr x, Expr y) { return select(x <= y, 0, x - y); }

Expr ldexp(Expr x, Expr n) {
  const auto [mantissa, exponent] = decompose(abs(x));
  const Expr total = exponent + clamp(n, -4096, 4096).cast(x.signed_type());
  const Expr bounded = min(max(total, -x.bias() - x.fraction_bits() - 2), x.bias() + 1);
  return select(is_finite(x) & (x != 0), flip_sign(scale(mantissa, bounded), x), x);
}

// With x = a 2^(e + gap) and y = m 2^e, this is (a 2^gap mod m) 2^e. Repeated squaring finds 2^gap mod m with no loop.
Expr fmod(Expr x, Expr y) {
  const Decomposed dividend = decompose(abs(x).cast(DType::f64));
  const Decomposed divisor = decompose(abs(y).cast(DType::f64));
  const Expr modulus = divisor.mantissa * 0x1p52;
  const Expr gap = dividend.exponent - divisor.exponent;
  const int squarings = x.is_single() ? 3 : 6;  // They leave at most 2^34 to start from.
  Expr power = power_of_two(gap >> squarings);
  for (int bit = squarings - 1; bit >= 0; --bit) {
    power = residue_of_product(power, power, modulus);
    power = select((gap & (1 << bit)) != 0, residue(power * 2, modulus), power);
  }
  const Expr nearest = residue_of_product(residue(dividend.mantissa * 0x1p52, modulus), power, modulus);
  const Expr positive = select(nearest < 0, nearest + modulus, nearest);
  const Expr result = copysign(scale(positive * 0x1p-52, divisor.exponent).cast(x.dtype()), x);
  return select(is_finite(x) & (abs(y) > 0), select(abs(x) < abs(y), x, result), not_a_number);
}

// Modulo 2y the quotient is 0, 1 or 2, and its parity is that of the whole quotient.
Expr remainder(Expr x, Expr y) {
  const Expr size = abs(y);
  const Expr rest = fmod(abs(x), size * 2);
  const Expr once = rest - size;
  return flip_sign(select(rest * 2 > size, select(once * 2 >= size, once - size, once), rest), x);
}

}  // namespace safetile::detail::ir::math
