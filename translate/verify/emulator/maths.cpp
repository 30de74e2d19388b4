#include "translate/verify/emulator/maths.hpp"

#include <numbers>

namespace safetile::detail::port {
namespace {

double inverse_erfc(double y) {
  if (y <= 0 || y >= 2) return y == 0 || y == 2 ? (1 - y) * HUGE_VAL : unknown;
  if (y > 1) return -inverse_erfc(2 - y);
  // The logarithm of erfc is concave, so Newton's method closes in from above.
  double x = std::sqrt(-std::log(y));
  for (int i = 0; i < 12; ++i) {
    x += std::log(std::erfc(x) / y) * std::erfc(x) / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
  }
  return x;
}

double inverse_erf(double y) {
  if (!(std::abs(y) < 0.5)) return std::copysign(inverse_erfc(1 - std::abs(y)), y);
  double x = 0;
  for (int i = 0; i < 8; ++i) x -= (std::erf(x) - y) / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
  return x;
}

double times_power_of_two(double x, double exponent) {
  return std::ldexp(x, static_cast<int>(std::fmax(-4096, std::fmin(exponent, 4096))));
}

struct Function {
  std::string_view name;
  double (*compute)(double, double);
  bool rounds = true;
};

#define SAFETILE_UNARY(name) #name, [](double x, double) { return std::name(x); }
#define SAFETILE_BINARY(name) #name, [](double x, double y) { return std::name(x, y); }

// clang-format off
constexpr Function functions[] = {
    {SAFETILE_UNARY(sqrt)}, {SAFETILE_UNARY(cbrt)}, {SAFETILE_BINARY(pow)}, {SAFETILE_BINARY(hypot)},
    {SAFETILE_UNARY(exp)}, {SAFETILE_UNARY(exp2)}, {SAFETILE_UNARY(expm1)},
    {SAFETILE_UNARY(log)}, {SAFETILE_UNARY(log2)}, {SAFETILE_UNARY(log10)}, {SAFETILE_UNARY(log1p)},
    {SAFETILE_UNARY(sin)}, {SAFETILE_UNARY(cos)}, {SAFETILE_UNARY(tan)},
    {SAFETILE_UNARY(asin)}, {SAFETILE_UNARY(acos)}, {SAFETILE_UNARY(atan)}, {SAFETILE_BINARY(atan2)},
    {SAFETILE_UNARY(sinh)}, {SAFETILE_UNARY(cosh)}, {SAFETILE_UNARY(tanh)},
    {SAFETILE_UNARY(asinh)}, {SAFETILE_UNARY(acosh)}, {SAFETILE_UNARY(atanh)},
    {SAFETILE_UNARY(erf)}, {SAFETILE_UNARY(erfc)}, {SAFETILE_UNARY(lgamma)}, {SAFETILE_UNARY(tgamma)},
    {SAFETILE_BINARY(fdim)},
    {SAFETILE_UNARY(fabs), false}, {SAFETILE_BINARY(fmin), false}, {SAFETILE_BINARY(fmax), false},
    {SAFETILE_UNARY(floor), false}, {SAFETILE_UNARY(ceil), false}, {SAFETILE_UNARY(trunc), false},
    {SAFETILE_UNARY(round), false}, {SAFETILE_UNARY(rint), false}, {SAFETILE_UNARY(logb), false},
    {SAFETILE_BINARY(fmod), false}, {SAFETILE_BINARY(remainder), false}, {SAFETILE_BINARY(copysign), false},
    {"ldexp", times_power_of_two, false},
    {"rsqrt", [](double x, double) { return 1 / std::sqrt(x); }},
    {"exp10", [](double x, double) { return std::pow(10.0, x); }},
    {"fdivide", [](double x, double y) { return x / y; }},
    {"erfinv", [](double x, double) { return inverse_erf(x); }},
    {"erfcinv", [](double x, double) { return inverse_erfc(x); }},
    {"normcdfinv", [](double x, double) { return -std::numbers::sqrt2 * inverse_erfc(2 * x); }},
};

constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"minnum", "fmin"}, {"maxnum", "fmax"}, {"nearbyint", "rint"}, {"roundeven", "rint"}, {"powi", "pow"},
    {"scalbn", "ldexp"}, {"lrint", "rint"}, {"llrint", "rint"}, {"lround", "round"}, {"llround", "round"},
    {"ilogb", "logb"},
};
// clang-format on

}  // namespace

std::optional<int> find_function(std::string_view name) {
  for (const auto& [synonym, meaning] : synonyms) {
    if (name == synonym) name = meaning;
  }
  for (int i = 0; i < std::ssize(functions); ++i) {
    if (functions[i].name == name) return i;
  }
  return std::nullopt;
}

Real call_function(int function, Type type, Real x, Real y, bool is_fast) {
  const auto compute = functions[function].compute;
  const double result = compute(x.value, y.value);
  if (std::isnan(x.tolerance + y.tolerance)) return {result, unknown};

  const auto change = [&](double dx, double dy) {
    double most = 0;
    if (dx + dy == 0) return most;
    for (const double side : {-1.0, 1.0}) {
      const double other = compute(x.value + side * dx, y.value + side * dy);
      if (std::isfinite(other) != std::isfinite(result)) return unknown;
      if (std::isfinite(other)) most = std::max(most, std::abs(other - result));
    }
    return most;
  };
  double own = 0;
  if (functions[function].rounds && std::isfinite(result)) {
    own = 2 * rounding_of(type) * std::abs(result) + (is_fast ? 0x1p-19 : 0);
    // Such as the square root of 16.
    const bool is_exact = !is_fast && is_short(type, x.value) && is_short(type, y.value) && is_short(type, result);
    if (is_exact && x.tolerance + y.tolerance == 0 && functions[function].name == "sqrt") own = 0;
  }
  return {result, combined(change(x.tolerance, 0), change(0, y.tolerance), own)};
}

}  // namespace safetile::detail::port
