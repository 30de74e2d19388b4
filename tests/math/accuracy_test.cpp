// The error bounds of docs/math.md, against the host's long double functions.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "tests/math/evaluate.hpp"

namespace safetile::test {
namespace {

using Exact = long double;
constexpr Exact infinity = std::numeric_limits<Exact>::infinity();

template <class T>
struct Claim {
  const char* name;
  Function<T> function;
  Exact (*exact)(const Exact&, const Exact&);
  double ulps;  ///< 0 means correctly rounded.
  double low;   ///< [low, high] is sampled densely.
  double high;
  double floor = 0;  ///< Results smaller than this are measured in its ULPs.
};

template <class T>
struct Samples {
  std::vector<T> x;
  std::vector<T> y;

  void add(Exact first, Exact second) {
    x.push_back(static_cast<T>(first));
    y.push_back(static_cast<T>(second));
  }
};

int sample_count(const Device& device) {
  const bool is_simulated = device.name().starts_with("sim:");
  return (is_simulated ? 64 : 512) * (is_full_run() ? 64 : 1);
}

template <class T>
Samples<T> dense_samples(const Claim<T>& claim, int count) {
  std::mt19937_64 engine(1);
  std::uniform_real_distribution<double> within(claim.low, claim.high);
  std::uniform_real_distribution<double> second(-8, 8);
  Samples<T> samples;
  for (int i = 0; i < 2 * count; ++i) {
    const double x = within(engine);
    samples.add(x, second(engine));
  }
  return samples;
}

// Every pair of special values, then dense samples, then random bit patterns and the places where formulas cancel.
template <class T>
Samples<T> all_samples(const Claim<T>& claim, int count) {
  using Limits = std::numeric_limits<T>;
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  Samples<T> samples = dense_samples(claim, count);
  std::vector<Exact> special{Limits::quiet_NaN()};
  for (const Exact size :
       std::initializer_list<Exact>{0, Limits::denorm_min(), 0.5, 1, 2, 3, Limits::max(), infinity}) {
    special.insert(special.end(), {size, -size});
  }
  for (const Exact x : special) {
    for (const Exact y : special) samples.add(x, y);
  }
  // The float and the double that lie nearest to a multiple of pi / 2.
  samples.add(sizeof(T) == 4 ? std::ldexp(16367173.0, 72) : std::ldexp(6381956970095103.0, 797), 3);
  std::mt19937_64 engine(2);
  std::uniform_real_distribution<double> unit(-1, 1);
  const auto any = [&] { return std::bit_cast<T>(static_cast<Word>(engine())); };
  for (int i = 0; i < count; ++i) {
    const T anything = any();
    samples.add(anything, any());
    const double small = std::ldexp(unit(engine), 2 - i % Limits::digits);
    samples.add(small, i % 7 - 3);
    // The second makes pow span its whole range.
    samples.add(1 + small, unit(engine) * Limits::max_exponent / std::log2(std::abs(1 + small)));
    samples.add(i % 2 == 0 ? i * std::numbers::pi / 4 : Limits::min() * unit(engine), Limits::min() * small);
  }
  return samples;
}

template <class T>
Exact error_in_ulps(const Claim<T>& claim, T actual, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(actual) || std::isnan(exact)) return std::isnan(actual) && std::isnan(exact) ? 0 : infinity;
  if (claim.floor == 0 && std::signbit(actual) != std::signbit(exact)) return infinity;
  if (actual == static_cast<T>(exact)) return 0;
  if (std::isinf(exact) || (exact == 0 && claim.floor == 0)) return infinity;
  const Exact size = std::max({std::abs(exact), Exact{Limits::min()}, Exact{claim.floor}});
  const Exact value = std::isinf(actual) ? std::copysign(std::ldexp(1.0L, Limits::max_exponent), actual) : actual;
  return std::ldexp(std::abs(value - exact), Limits::digits - 1 - std::ilogb(size));
}

template <class T>
void check_claim(const Device& device, const Claim<T>& claim, const Samples<T>& samples) {
  const std::vector<T> actual = evaluate<T>(device, claim.function, samples.x, samples.y);
  Exact worst = 0;
  std::string place;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Exact exact = claim.exact(samples.x[i], samples.y[i]);
    const Exact error = error_in_ulps(claim, actual[i], exact);
    if (error <= worst) continue;
    worst = error;
    place = fmt::format("at ({}, {}) it gives {} for {}", samples.x[i], samples.y[i], actual[i], exact);
  }
  INFO(claim.name << ": " << place);
  CHECK(worst <= claim.ulps);
}

template <class T>
void check_everywhere(const Device& device, std::initializer_list<Claim<T>> claims) {
  for (const Claim<T>& claim : claims) check_claim(device, claim, all_samples(claim, sample_count(device)));
}

#define FUNCTION(traced, exact) #traced, OF_XY(Values<TestType>, traced), OF_XY(Exact, exact)
#define UNARY(name) FUNCTION(name(x), std::name(x))
#define BINARY(name) FUNCTION(name(x, y), std::name(x, y))

TEMPLATE_TEST_CASE("exponentials, powers and roots keep their bounds", "", float, double) {
  ON_EACH_DEVICE(device);
  constexpr double range = std::numeric_limits<TestType>::max_exponent + 60;
  check_everywhere<TestType>(device, {{UNARY(exp), 4, -0.7 * range, 0.7 * range},
                                      {UNARY(exp2), 3, -range, range},
                                      {FUNCTION(exp10(x), std::pow(10.0L, x)), 1, -0.3 * range, 0.3 * range},
                                      {UNARY(expm1), 3, -2, 2},
                                      {BINARY(pow), 2, 0, 20},
                                      {UNARY(sqrt), 0.5001, 0, 4},
                                      {FUNCTION(rsqrt(x), 1 / std::sqrt(x)), 3, 0, 4},
                                      {UNARY(cbrt), 1, -8, 8},
                                      {BINARY(hypot), 2, -8, 8}});
}

TEMPLATE_TEST_CASE("logarithms keep their bounds", "", float, double) {
  ON_EACH_DEVICE(device);
  check_everywhere<TestType>(
      device, {{UNARY(log), 2, 0, 3}, {UNARY(log2), 3, 0, 3}, {UNARY(log10), 1, 0, 3}, {UNARY(log1p), 2, -1, 2}});
}

TEMPLATE_TEST_CASE("circular functions keep their bounds, for huge arguments too", "", float, double) {
  ON_EACH_DEVICE(device);
  check_everywhere<TestType>(device, {{UNARY(sin), 3, -10, 10},
                                      {UNARY(cos), 3, -10, 10},
                                      {UNARY(tan), 4, -10, 10},
                                      {UNARY(asin), 3, -1, 1},
                                      {UNARY(acos), 2, -1, 1},
                                      {UNARY(atan), 3, -4, 4},
                                      {BINARY(atan2), 3, -8, 8}});
}

TEMPLATE_TEST_CASE("hyperbolic functions keep their bounds", "", float, double) {
  ON_EACH_DEVICE(device);
  check_everywhere<TestType>(device, {{UNARY(sinh), 2, -4, 4},
                                      {UNARY(cosh), 2, -4, 4},
                                      {UNARY(tanh), 4, -3, 3},
                                      {UNARY(asinh), 3, -4, 4},
                                      {UNARY(acosh), 3, 1, 3},
                                      {UNARY(atanh), 3, -1, 1}});
}

TEMPLATE_TEST_CASE("error and gamma functions keep their bounds", "", float, double) {
  ON_EACH_DEVICE(device);
  constexpr bool is_single = sizeof(TestType) == 4;
  check_everywhere<TestType>(device, {{UNARY(erf), 2, -4, 4},
                                      {UNARY(erfc), 6, -2, is_single ? 11 : 28},
                                      {UNARY(tgamma), 4, is_single ? -45 : -190, is_single ? 37 : 175},
                                      {UNARY(lgamma), 5, -20, 20, 1},
                                      {FUNCTION(lgamma(abs(x)), std::lgamma(std::abs(x))), 5, 0, 10}});
}

TEMPLATE_TEST_CASE("rounding, signs and remainders are exact", "", float, double) {
  ON_EACH_DEVICE(device);
  check_everywhere<TestType>(
      device, {{UNARY(round), 0, -9, 9},
               {UNARY(nearbyint), 0, -9, 9},
               {BINARY(copysign), 0, -9, 9},
               {BINARY(fdim), 0.5001, -9, 9},
               {BINARY(fmod), 0, -1e6, 1e6},
               {BINARY(remainder), 0, -1e6, 1e6},
               {FUNCTION(fmin(x, y), x == y && std::signbit(x) != std::signbit(y) ? -0.0L : std::fmin(x, y)), 0, -9, 9},
               {FUNCTION(fmax(x, y), x == y && std::signbit(x) != std::signbit(y) ? 0.0L : std::fmax(x, y)), 0, -9, 9},
               {FUNCTION(ldexp(x, cast<int>(clamp(y, -8, 8) * 256)),
                         std::ldexp(x, std::isnan(y) ? 0 : static_cast<int>(std::clamp(y, -8.0L, 8.0L) * 256))),
                0, -9, 9}});
}

TEST_CASE("fast functions keep their bounds") {
  using TestType = float;
  ON_EACH_DEVICE(device);
  for (const Claim<float>& claim :
       std::initializer_list<Claim<float>>{{FUNCTION(fast::exp2(x), std::exp2(x)), 3, -126, 127},
                                           {FUNCTION(fast::exp(x), std::exp(x)), 3 + 1.5 * 2, -2, 2},
                                           {FUNCTION(fast::exp(x), std::exp(x)), 3 + 1.5 * 87, -87, 87},
                                           {FUNCTION(fast::log2(x), std::log2(x)), 3, 0, 50, 1},
                                           {FUNCTION(fast::log(x), std::log(x)), 4, 0, 50, 1},
                                           {FUNCTION(fast::recip(x), 1 / x), 1, -9, 9},
                                           {FUNCTION(fast::divide(x, y), x / y), 3, -9, 9},
                                           {FUNCTION(fast::rsqrt(x), 1 / std::sqrt(x)), 3, 0, 9},
                                           {FUNCTION(fast::sqrt(x), std::sqrt(x)), 6, 0, 9},
                                           {FUNCTION(fast::sin(x), std::sin(x)), 2, -0x1p15, 0x1p15, 1},
                                           {FUNCTION(fast::cos(x), std::cos(x)), 2, -0x1p15, 0x1p15, 1},
                                           {FUNCTION(fast::tanh(x), std::tanh(x)), 4, -10, 10, 1},
                                           {FUNCTION(fast::pow(x, y), std::pow(x, y)), 3 + 5 * 8, 0.5, 2}}) {
    check_claim(device, claim, dense_samples(claim, sample_count(device)));
  }
}

}  // namespace
}  // namespace safetile::test
