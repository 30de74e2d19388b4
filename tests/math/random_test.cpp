#include <safetile/random.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

#include "tests/math/evaluate.hpp"

namespace safetile::test {
namespace {

using Seed = std::uint64_t;

template <class T>
std::vector<T> draw(const Device& device, Function<Seed, T> function, int count) {
  std::vector<Seed> counters(count);
  std::iota(counters.begin(), counters.end(), 0);
  return evaluate<Seed, T>(device, function, counters, counters);
}

// Kolmogorov and Smirnov's statistic; a true sample exceeds 1.95 once in a thousand times.
template <class T>
double distance_from(std::vector<T> sample, double (*distribution)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double widest = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    widest = std::max(widest, std::abs(distribution(sample[i]) - static_cast<double>(i) / count));
  }
  return widest * std::sqrt(count);
}

// The vectors are those that Philox's authors publish with Random123.
TEST_CASE("philox gives the known answers") {
  static const Kernel kernel{"philox",
                             [](Mut<std::uint32_t, 4> z, Scalar<Seed> seed, Scalar<Seed> counter, Scalar<Seed> stream) {
    const auto words = random::philox(seed, counter, stream);
    for (int i = 0; i < 4; ++i) store_at(z, {i}, reshape<1>(words[i]));
  }};
  ON_EACH_DEVICE(device);
  const auto answer = [&](Seed seed, Seed counter, Seed stream) {
    return launch(kernel, partition(zeros<std::uint32_t>(device, {4})), seed, counter, stream).sync().to_host();
  };
  using Words = std::vector<std::uint32_t>;
  CHECK(answer(0, 0, 0) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(answer(~Seed{0}, ~Seed{0}, ~Seed{0}) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(answer(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  CHECK(draw<std::uint32_t>(device, OF_XY(Values<Seed>, random::bits(0, x)), 1) == Words{0x6627e8d5});
}

TEMPLATE_TEST_CASE("uniform and normal have their distributions, and the same bits on every device", "", float,
                   double) {
  using T = TestType;
  constexpr int count = 4096;
  const Function<Seed, T> uniform = OF_XY(Values<Seed>, random::uniform<T>(7, x));
  const Function<Seed, T> normal = OF_XY(Values<Seed>, random::normal<T>(7, x));
  static const std::vector<T> flat = draw<T>(Device::reference(), uniform, count);
  static const std::vector<T> bell = draw<T>(Device::reference(), normal, count);
  CHECK(std::ranges::all_of(flat, [](T x) { return x >= 0 && x < 1; }));
  CHECK(distance_from(flat, [](double x) { return x; }) < 1.95);
  CHECK(distance_from(bell, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }) < 1.95);
  ON_EACH_DEVICE(device);
  CHECK(std::ranges::equal(draw<T>(device, uniform, count), flat));
  CHECK(std::ranges::equal(draw<T>(device, normal, count), bell));
}

}  // namespace
}  // namespace safetile::test
