// The expansion of each operation of the form `function`, under the operation's name. None has a branch.
#pragma once

#include "ir/math/expr.hpp"

namespace safetile::detail::ir::math {

Expr exp(Expr x);
Expr exp2(Expr x);
Expr exp10(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);
Expr rsqrt(Expr x);
Expr cbrt(Expr x);
Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);
Expr erf(Expr x);
Expr erfc(Expr x);
Expr tgamma(Expr x);
Expr lgamma(Expr x);
Expr round(Expr x);
Expr fast_sin(Expr x);
Expr fast_cos(Expr x);

Expr pow(Expr x, Expr y);
Expr hypot(Expr x, Expr y);
Expr atan2(Expr y, Expr x);
Expr copysign(Expr x, Expr y);
Expr fmin(Expr x, Expr y);
Expr fmax(Expr x, Expr y);
Expr fdim(Expr x, Expr y);
Expr fmod(Expr x, Expr y);
Expr remainder(Expr x, Expr y);
Expr ldexp(Expr x, Expr n);

Expr popcount(Expr x);
Expr countl_zero(Expr x);
Expr countr_zero(Expr x);
Expr rotl(Expr x, Expr count);
Expr rotr(Expr x, Expr count);
Expr mul_high(Expr x, Expr y);

}  // namespace safetile::detail::ir::math
