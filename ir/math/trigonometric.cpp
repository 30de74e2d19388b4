// The circular functions and their inverses.
#include <cmath>
#include <vector>

#include "ir/math/coefficients.hpp"
#include "ir/math/functions.hpp"
#include "ir/math/wide.hpp"

namespace safetile::detail::ir::math {
namespace {

// Three words of 2/pi from bit `position` on. Selects stand in for a table, which would need memory.
std::vector<Expr> window_of_two_over_pi(Expr position) {
  const int width = position.width();
  std::vector<Expr> words;
  const auto fill = [&](const auto& table) {
    for (const Bits word : table)
      words.push_back({position.builder, position.builder->constant(position.dtype(), word)});
  };
  width == 32 ? fill(two_over_pi_single) : fill(two_over_pi_double);
  for (std::size_t step = (words.size() - 3) / 2; step > 0; step /= 2) {
    const Expr skips = (position & (step * width)) != 0;
    for (std::size_t i = 0; i + step < words.size(); ++i) words[i] = select(skips, words[i + step], words[i]);
    words.resize(words.size() - step);
  }
  const Expr shift = position & (width - 1);
  for (int i = 0; i < 3; ++i) words[i] = words[i] << shift | words[i + 1] >> 1 >> (shift ^ (width - 1));
  words.pop_back();
  return words;
}

// |x| = quadrant pi/2 + angle, modulo 2 pi, with |angle| <= 1.
struct Reduced {
  Expr quadrant;
  Expr angle;
};

// Payne and Hanek's method: the mantissa times those bits of 2/pi that matter at its exponent, in integers.
Reduced reduce(Expr x) {
  const int width = x.width();
  const DType integer = x.signed_type();
  const Expr size = abs(x);
  const Expr bits = size.bitcast(x.unsigned_type());
  const Bits unit = Bits{1} << x.fraction_bits();
  const Expr mantissa = (bits & (unit - 1)) | unit;
  const std::vector<Expr> window = window_of_two_over_pi((bits >> x.fraction_bits()) - x.bias());

  // Quarter turns in fixed point, with two bits before the point.
  const Expr middle = mantissa * window[1];
  const Expr low = middle + mul_high(mantissa, window[2]);
  const Expr high = mantissa * window[0] + mul_high(mantissa, window[1]) + (low < middle).cast(bits.dtype());
  const Expr quadrant = (high + (Bits{1} << (width - 3))) >> (width - 2);

  // The signed fraction, cut so that its head converts exactly.
  const int cut = width - 4 - x.fraction_bits();
  const Expr tail = (high << (width - cut) | low >> cut).bitcast(integer);
  const Expr head = ((high << 2).bitcast(integer) >> (cut + 2)) - (tail >> (width - 1));
  const Wide step = widen(x, pi, std::ldexp(1.0, cut + 1 - width));
  const Expr steps = head.cast(x.dtype());
  const Expr rest = tail.cast(x.dtype()) * (step.high * std::ldexp(1.0, -width));
  const Expr angle = fma(steps, step.high, fma(steps, step.low, rest));

  // Multiplying by zero turns an infinity into NaN.
  const Expr is_small = size < 1;
  return {select(is_small, 0, quadrant), select(is_small, size, fma(size, 0, angle))};
}

Expr cos_near_zero(Expr angle) {
  const Expr square = angle * angle;
  return fma(cos_tail(square), square, 1);
}

Expr sine_of(Expr quadrant, Expr angle) {
  const Expr size = select((quadrant & 1) != 0, cos_near_zero(angle), sin_tail.odd(angle));
  return flip_sign(size, quadrant << (angle.width() - 2));
}

// sin(x + phase pi), from the nearest zero crossing.
Expr fast_wave(Expr x, double phase) {
  constexpr double rounder = 0x1.8p23;  // Adding it leaves the nearest integer in the low bits.
  const Expr biased = fma(x, 1 / pi.high, phase) + rounder;
  const Expr half_turns = phase == 0 ? biased - rounder : biased - rounder - phase;
  const Wide step = widen(x, pi, -1);
  const Expr angle = fma(half_turns, step.low, fma(half_turns, step.high, x));
  return flip_sign(half_wave_tail.odd(angle), biased.bitcast(DType::u32) << 31);
}

// multiple pi - angle.
Expr subtract_from_pi(double multiple, Expr angle) {
  const Wide whole = widen(angle, pi, multiple);
  return whole.high - (angle - whole.low);
}

// asin(size) up to 1/2, and acos(size) beyond.
Expr folded_asin(Expr size) {
  const Expr is_large = size > 0.5;
  const Expr angle = asin_tail.odd(select(is_large, sqrt(fma(size, -0.5, 0.5)), size));
  return select(is_large, angle * 2, angle);
}

}  // namespace

Expr sin(Expr x) {
  const auto [quadrant, angle] = reduce(x);
  return flip_sign(sine_of(quadrant, angle), x);
}

Expr cos(Expr x) {
  const auto [quadrant, angle] = reduce(x);
  return sine_of(quadrant + 1, angle);
}

Expr tan(Expr x) {
  const auto [quadrant, angle] = reduce(x);
  const Expr sine = sin_tail.odd(angle);
  const Expr cosine = cos_near_zero(angle);
  const Expr is_turned = (quadrant & 1) != 0;
  return flip_sign(select(is_turned, -cosine, sine) / select(is_turned, sine, cosine), x);
}

Expr fast_sin(Expr x) { return fast_wave(x, 0); }
Expr fast_cos(Expr x) { return fast_wave(x, 0.5); }

Expr asin(Expr x) {
  const Expr angle = folded_asin(abs(x));
  return copysign(select(abs(x) > 0.5, subtract_from_pi(0.5, angle), angle), x);
}

Expr acos(Expr x) {
  const Expr angle = folded_asin(abs(x));
  return select(x > 0.5, angle,
                select(x < -0.5, subtract_from_pi(1, angle), subtract_from_pi(0.5, flip_sign(angle, x))));
}

Expr atan(Expr x) {
  const Expr is_steep = abs(x) > 1;
  const Expr angle = atan_tail.odd(select(is_steep, reciprocal(abs(x)), abs(x)));
  return copysign(select(is_steep, subtract_from_pi(0.5, angle), angle), x);
}

Expr atan2(Expr y, Expr x) {
  const Expr smaller = min(abs(x), abs(y));
  const Expr larger = max(abs(x), abs(y));
  const Expr slope = select(larger == 0, 0, select(smaller == infinity, 1, smaller / larger));
  const Expr angle = atan_tail.odd(slope);
  const Expr flat = select(sign_bit(x), subtract_from_pi(1, angle), angle);
  return copysign(select(abs(y) > abs(x), subtract_from_pi(0.5, flip_sign(angle, x)), flat), y);
}

}  // namespace safetile::detail::ir::math
