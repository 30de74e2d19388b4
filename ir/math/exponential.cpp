// Exponentials, powers and roots.
#include "ir/math/coefficients.hpp"
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

// Past this, e^x is 0 or infinite.
double exp_limit(Expr x) { return x.is_single() ? 110 : 750; }

// e^(n ln(2) + r) = 2^n (1 + rest).
struct Reduced {
  Expr n;
  Expr rest;
};

Expr expm1_near_zero(Expr r) { return fma(exp_tail(r) * r, r, r); }

Reduced reduce(Expr x) {
  const Wide step = widen(x, ln2, -1);
  const Expr n = rint(x * log2e.high);
  return {n.cast(x.signed_type()), expm1_near_zero(fma(n, step.low, fma(n, step.high, x)))};
}

// 2^n x native_exp2(x log2(e) - n). With n clamped, the native part overflows and underflows by itself.
Expr exp_single(Expr x) {
  constexpr double rounder = 0x1.8p23 + 127;  // Adding it leaves the biased exponent of 2^n in the low bits.
  const Wide factor = widen(x, log2e);
  const Expr biased = clamp(x * factor.high, -126, 126) + rounder;
  const Expr fraction = fma(x, factor.low, fma(x, factor.high, rounder - biased));
  return native_exp2(fraction) * (biased.bitcast(DType::u32) << 23).bitcast(DType::f32);
}

}  // namespace

Expr wide_exp(Wide x, int doublings) {
  const double limit = exp_limit(x.high);
  const Wide step = widen(x.high, ln2, -1);
  const Expr high = clamp(x.high, -limit, limit);
  const Expr low = select(abs(x.high) < limit, x.low, 0);
  const Expr n = rint(high * log2e.high);
  const Wide r = exact_sum(fma(n, step.high, high), fma(n, step.low, low));
  const Wide linear = exact_ordered_sum(high.number(1), r.high);
  const Expr rest = fma(exp_tail(r.high) * r.high, r.high, fma(r.low, linear.high, linear.low));
  return scale(linear.high + rest, n.cast(high.signed_type()) + doublings);
}

Expr exp(Expr x) {
  if (x.is_single()) return exp_single(x);
  const auto [n, rest] = reduce(clamp(x, -exp_limit(x), exp_limit(x)));
  return scale(rest + 1, n);
}

Expr exp2(Expr x) {
  if (x.is_single()) {
    const Expr is_subnormal = x < -126;
    const Expr power = native_exp2(select(is_subnormal, x + 32, x));
    return select(is_subnormal, power * 0x1p-32, power);
  }
  const Expr bounded = clamp(x, -1080, 1030);
  const Expr n = rint(bounded);
  return scale(expm1_near_zero((bounded - n) * ln2.high) + 1, n.cast(DType::i64));
}

Expr exp10(Expr x) { return wide_exp(multiply(widen(x, ln10), x)); }

Expr expm1(Expr x) {
  const auto [n, rest] = reduce(clamp(x, -40, x.is_single() ? 89 : 710));
  // Halved, since 2^n may overflow where the result does not.
  const Expr half = power_of_two(n - 1);
  return copysign(select(n == 0, rest, fma(half, rest, half - 0.5) * 2), x);
}

Expr pow(Expr x, Expr y) {
  const Expr size = abs(x);
  const Wide logarithm = wide_log(size);
  const Expr power = wide_exp(multiply({with_log_limits(size, logarithm.high), logarithm.low}, y));
  const Expr is_complex = (x < 0) & is_finite(x) & (trunc(y) != y);
  const Expr is_one = (x == 1) | (y == 0) | ((size == 1) & (abs(y) == infinity));
  return select(is_one, 1, select(is_complex, not_a_number, select(is_odd(y), flip_sign(power, x), power)));
}

Expr rsqrt(Expr x) {
  if (!x.is_single()) return 1 / sqrt(x);
  const Expr is_subnormal = abs(x) < 0x1p-126;
  const Expr root = apply(Opcode::native_rsqrt, {select(is_subnormal, x * 0x1p24, x)});
  return select(is_subnormal, root * 0x1p12, root);
}

// Newton's method from the f32 hardware's estimate; each step doubles the correct bits.
Expr cbrt(Expr x) {
  const auto [mantissa, exponent] = decompose(abs(x));
  const Expr third = rint(exponent.cast(x.dtype()) * (1.0 / 3)).cast(x.signed_type());
  const Expr cube = mantissa * power_of_two(exponent - third * 3);
  Expr root = native_exp2(apply(Opcode::native_log2, {cube.cast(DType::f32)}) * (1.0 / 3)).cast(x.dtype());
  for (int step = 0; step < (x.is_single() ? 1 : 2); ++step) {
    const Wide square = exact_product(root, root);
    const Expr excess = fma(square.low, root, fma(square.high, root, -cube));
    root = fma(excess, reciprocal(square.high * -3), root);
  }
  return select(is_finite(x) & (x != 0), flip_sign(root * power_of_two(third), x), x);
}

Expr hypot(Expr x, Expr y) {
  const Expr larger = max(abs(x), abs(y));
  const Expr smaller = min(abs(x), abs(y));
  // Scaled so that the larger square neither overflows nor underflows.
  const double safe = x.is_single() ? 0x1p50 : 0x1p450;
  const double step = x.is_single() ? 0x1p90 : 0x1p700;
  const auto factor = [&](double if_large) {
    return select(larger > safe, if_large, select(larger < 1 / safe, 1 / if_large, x.number(1)));
  };
  const Expr down = factor(1 / step);
  const Expr a = larger * down;
  const Expr b = smaller * down;
  return select((abs(x) == infinity) | (abs(y) == infinity), infinity, sqrt(fma(a, a, b * b)) * factor(step));
}

}  // namespace safetile::detail::ir::math
