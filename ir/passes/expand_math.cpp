#include "ir/passes/expand_math.hpp"

#include "ir/diagnostics.hpp"
#include "ir/math/functions.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

math::Expr expand(Opcode code, math::Expr first, math::Expr second) {
  switch (code) {
#define SAFETILE_UNARY(name) \
  case Opcode::name: return math::name(first)
#define SAFETILE_BINARY(name) \
  case Opcode::name: return math::name(first, second)
    SAFETILE_UNARY(exp);
    SAFETILE_UNARY(exp2);
    SAFETILE_UNARY(exp10);
    SAFETILE_UNARY(expm1);
    SAFETILE_UNARY(log);
    SAFETILE_UNARY(log2);
    SAFETILE_UNARY(log10);
    SAFETILE_UNARY(log1p);
    SAFETILE_UNARY(rsqrt);
    SAFETILE_UNARY(cbrt);
    SAFETILE_UNARY(sin);
    SAFETILE_UNARY(cos);
    SAFETILE_UNARY(tan);
    SAFETILE_UNARY(asin);
    SAFETILE_UNARY(acos);
    SAFETILE_UNARY(atan);
    SAFETILE_UNARY(sinh);
    SAFETILE_UNARY(cosh);
    SAFETILE_UNARY(tanh);
    SAFETILE_UNARY(asinh);
    SAFETILE_UNARY(acosh);
    SAFETILE_UNARY(atanh);
    SAFETILE_UNARY(erf);
    SAFETILE_UNARY(erfc);
    SAFETILE_UNARY(tgamma);
    SAFETILE_UNARY(lgamma);
    SAFETILE_UNARY(round);
    SAFETILE_BINARY(pow);
    SAFETILE_BINARY(hypot);
    SAFETILE_BINARY(atan2);
    SAFETILE_BINARY(copysign);
    SAFETILE_BINARY(fmin);
    SAFETILE_BINARY(fmax);
    SAFETILE_BINARY(fdim);
    SAFETILE_BINARY(fmod);
    SAFETILE_BINARY(remainder);
    SAFETILE_BINARY(ldexp);
    SAFETILE_UNARY(fast_sin);
    SAFETILE_UNARY(fast_cos);
    SAFETILE_UNARY(popcount);
    SAFETILE_UNARY(countl_zero);
    SAFETILE_UNARY(countr_zero);
    SAFETILE_BINARY(rotl);
    SAFETILE_BINARY(rotr);
    SAFETILE_BINARY(mul_high);
#undef SAFETILE_BINARY
#undef SAFETILE_UNARY
    default: internal_error("a maths function has no expansion");
  }
}

}  // namespace

void expand_math(Function& function) {
  Builder builder(function);
  rewrite(builder, [&](Op& op) -> std::optional<Values> {
    if (info(op.code).form != Form::function) return std::nullopt;
    return Values{expand(op.code, {&builder, op.operands.front()}, {&builder, op.operands.back()}).value};
  });
}

}  // namespace safetile::detail::ir
