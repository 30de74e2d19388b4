// Results that are promised to the bit: functions of integers, classes of floats, and whole-number cases.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

#include "tests/math/evaluate.hpp"

namespace safetile::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

TEMPLATE_TEST_CASE("bit functions agree with <bit>", "", std::int8_t, std::uint16_t, std::int32_t, std::int64_t,
                   std::uint64_t) {
  using T = TestType;
  using Word = std::make_unsigned_t<T>;
  ON_EACH_DEVICE(device);
  std::vector<T> a{0, static_cast<T>(-1), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  std::vector<T> b = a;
  std::mt19937_64 engine(1);
  for (int i = 0; i < 124; ++i) {
    a.push_back(static_cast<T>(i % 2 == 0 ? engine() >> i / 2 : engine() << i / 2));
    b.push_back(static_cast<T>(engine()));
  }
  const auto agrees = [&](Function<T> function, T (*host)(const T&, const T&)) {
    std::vector<T> expected;
    for (std::size_t i = 0; i < a.size(); ++i) expected.push_back(host(a[i], b[i]));
    return evaluate<T>(device, function, a, b) == expected;
  };
#define CHECK_AGREES(traced, host) CHECK(agrees(OF_XY(Values<T>, traced), OF_XY(T, static_cast<T>(host))))
  CHECK_AGREES(popcount(x), std::popcount(Word(x)));
  CHECK_AGREES(countl_zero(x), std::countl_zero(Word(x)));
  CHECK_AGREES(countr_zero(x), std::countr_zero(Word(x)));
  CHECK_AGREES(rotl(x, y), std::rotl(Word(x), y % 64));
  CHECK_AGREES(rotr(x, y), std::rotr(Word(x), y % 64));
  CHECK_AGREES(mul_high(x, y), __uint128_t(x) * __uint128_t(y) >> 8 * sizeof(T));
}

TEMPLATE_TEST_CASE("floats are classified as in C", "", f16, double) {
  using T = TestType;
  ON_EACH_DEVICE(device);
  const std::vector<T> values{1, -0.0, 0, -0x1p-24, infinity, -infinity, std::numeric_limits<float>::quiet_NaN()};
  const auto classify = OF_XY(Values<T>, cast<int>(isnan(x)) * 1000 + cast<int>(isinf(x)) * 100 +
                                             cast<int>(isfinite(x)) * 10 + cast<int>(signbit(x)));
  CHECK(evaluate<T, int>(device, classify, values, values) == std::vector{10, 11, 10, 11, 100, 101, 1000});
}

TEMPLATE_TEST_CASE("powers, roots and logarithms that are whole numbers come out whole", "", float, double) {
  using T = TestType;
  using List = std::vector<T>;
  ON_EACH_DEVICE(device);
  CHECK(evaluate<T>(device, OF_XY(Values<T>, pow(x, y)), {3, -5, 10, 49, 2}, {2, 3, 7, 0.5, -140}) ==
        List{9, -125, 1e7, 7, 0x1p-140});
  CHECK(evaluate<T>(device, OF_XY(Values<T>, cbrt(x) + log10(y)), {27, -1000, 0}, {1, 1000, 1e9}) == List{3, -7, 9});
  CHECK(evaluate<T>(device, OF_XY(Values<T>, log2(x)), {8, 0x1p-140}, {0, 0}) == List{3, -140});
}

TEST_CASE("a narrow float computes in f32, and rounds once") {
  ON_EACH_DEVICE(device);
  const std::vector<bf16> a{0.5, 3, 80};
  const std::vector<bf16> b{7, -2, 0.25};
  const auto check_each = [&](Function<bf16> function, double (*host)(const double&, const double&)) {
    const std::vector<bf16> actual = evaluate<bf16>(device, function, a, b);
    for (std::size_t i = 0; i < a.size(); ++i) CHECK(actual[i].bits() == bf16(host(a[i], b[i])).bits());
  };
  check_each(OF_XY(Values<bf16>, atan2(x, y)), OF_XY(double, std::atan2(x, y)));
  check_each(OF_XY(Values<bf16>, fast::exp(x)), OF_XY(double, std::exp(x)));
  check_each(OF_XY(Values<bf16>, fast::divide(1.001, y)), OF_XY(double, 1.001 / y));
  check_each(OF_XY(Values<bf16>, ldexp(fabs(y), -3)), OF_XY(double, std::abs(y) / 8));
}

TEST_CASE("fast functions have the right limits") {
  ON_EACH_DEVICE(device);
  const auto at = [&](Function<float> function, const std::vector<float>& x) {
    return evaluate<float>(device, function, x, x);
  };
  CHECK(at(OF_XY(Values<float>, fast::exp(x)), {-infinity, 0, infinity}) == std::vector<float>{0, 1, infinity});
  CHECK(at(OF_XY(Values<float>, fast::sqrt(x)), {0, infinity}) == std::vector<float>{0, infinity});
  CHECK(at(OF_XY(Values<float>, fast::tanh(x)), {-infinity, 0, 100}) == std::vector<float>{-1, 0, 1});
}

TEST_CASE("a fast function of doubles is the accurate one") {
  ON_EACH_DEVICE(device);
  const auto difference = OF_XY(Values<double>, abs(fast::exp(x) - exp(x)) + abs(fast::divide(x, y) - x / y));
  CHECK(evaluate<double>(device, difference, {0.3}, {7})[0] < 1e-15);
}

}  // namespace
}  // namespace safetile::test
