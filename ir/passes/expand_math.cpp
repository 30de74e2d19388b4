#include "ir/passes/expand_math.hpp"

#include <numbers>

#include "ir/diagnostics.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

// 2^n x native_exp2(x log2(e) - n). With n clamped, the native part overflows and underflows by itself.
Value exp_single(Builder& b, Value x) {
  constexpr double log2e_high = static_cast<float>(std::numbers::log2e);
  constexpr double rounder = 0x1.8p23 + 127;  // Adding it leaves the biased exponent of 2^n in the low bits.
  const Value scaled = b.mul(x, b.number(x, log2e_high));
  const Value lower = b.max(scaled, b.number(x, -126));
  const Value bounded = b.min(lower, b.number(x, 126));
  const Value biased = b.add(bounded, b.number(x, rounder));
  const Value minus_n = b.sub(b.number(x, rounder), biased);
  const Value coarse = b.apply(Opcode::fma, {x, b.number(x, log2e_high), minus_n});
  const Value fraction = b.apply(Opcode::fma, {x, b.number(x, std::numbers::log2e - log2e_high), coarse});
  const Value power =
      b.bitcast(b.apply(Opcode::shl, {b.bitcast(biased, DType::u32), b.constant(DType::u32, 23)}), DType::f32);
  return b.mul(b.apply(Opcode::native_exp2, {fraction}), power);
}

// 2^n x the Taylor series of e^r, for r = x - n ln(2). 2^n is applied in halves, which reach the subnormals.
Value exp_double(Builder& b, Value x) {
  constexpr double ln2_low = 0x1.abc9e3b39803fp-56;
  const Value lower = b.max(x, b.number(x, -750));
  const Value bounded = b.min(lower, b.number(x, 710));
  const Value n = b.apply(Opcode::rint, {b.mul(bounded, b.number(x, std::numbers::log2e))});
  const Value coarse = b.apply(Opcode::fma, {n, b.number(x, -std::numbers::ln2), bounded});
  const Value r = b.apply(Opcode::fma, {n, b.number(x, -ln2_low), coarse});
  double factorial = 6227020800;  // 13!
  Value series = b.number(x, 1 / factorial);
  for (int degree = 13; degree > 0; --degree) {
    factorial /= degree;
    series = b.apply(Opcode::fma, {series, r, b.number(x, 1 / factorial)});
  }
  const Value exponent = b.cast(n, DType::i64);
  const Value half = b.apply(Opcode::shr, {exponent, b.index(1)});
  for (const Value part : {half, b.sub(exponent, half)}) {
    series = b.mul(series, b.bitcast(b.apply(Opcode::shl, {b.add(part, b.index(1023)), b.index(52)}), DType::f64));
  }
  return series;
}

}  // namespace

void expand_math(Function& function) {
  Builder builder(function);
  rewrite(builder, [&](Op& op) -> std::optional<Values> {
    if (info(op.code).form != Form::function) return std::nullopt;
    expect(op.code == Opcode::exp, "a maths function has no expansion");
    const Value x = op.operands[0];
    return Values{builder.dtype(x) == DType::f32 ? exp_single(builder, x) : exp_double(builder, x)};
  });
}

}  // namespace safetile::detail::ir
