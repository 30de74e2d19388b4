// The lifter and the verifier share the prelude, so neither would notice a wrong body in it.
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <cstddef>
#include <cstdint>
#include <random>

namespace cuda {

using std::int8_t, std::size_t, std::uint8_t;

#define __device__  // NOLINT
#include "translate/parse/prelude/vector_types.h"
// After the vector types.
#include "translate/parse/prelude/parts/intrinsics.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
int __clzll(long long x) { return std::countl_zero(static_cast<unsigned long long>(x)); }
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace cuda

TEST_CASE("the prelude's integer intrinsics agree with their definitions, bit by bit") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const unsigned a = round == 0 ? 0 : random() << round % 32;
    const unsigned b = random();
    const unsigned c = random();
    CAPTURE(a, b, c);
    const auto bit = [&](unsigned index) { return (index < 32 ? a >> index : b >> (index - 32)) & 1; };
    unsigned reversed = 0, permuted = 0, left = 0, right = 0;
    for (unsigned i = 0; i < 32; ++i) {
      reversed |= bit(31 - i) << i;
      permuted |= bit((c >> i / 8 * 4 & 7) * 8 + i % 8) << i;
      left |= bit(32 + i - c % 32) << i;
      right |= bit(i + c % 32) << i;
    }
    REQUIRE(cuda::__brev(a) == reversed);
    REQUIRE(cuda::__brevll(a) == std::uint64_t{reversed} << 32);
    REQUIRE(cuda::__byte_perm(a, b, c) == permuted);
    REQUIRE(cuda::__funnelshift_l(a, b, c) == left);
    REQUIRE(cuda::__funnelshift_r(a, b, c) == right);
    REQUIRE(cuda::__ffs(a) == __builtin_ffs(a));
    REQUIRE(cuda::__ffsll(std::uint64_t{a} << 9) == __builtin_ffsll(std::uint64_t{a} << 9));

    const int x = a, y = b;
    const auto low_24 = [](unsigned value) { return std::int64_t{value & 0x7fffff} - (value & 0x800000); };
    REQUIRE(cuda::__mul24(x, y) == static_cast<int>(low_24(a) * low_24(b)));
    REQUIRE(cuda::__umul24(a, b) == a % 0x1000000 * (b % 0x1000000));
    REQUIRE(cuda::__hadd(x, y) == (std::int64_t{x} + y) >> 1);
    REQUIRE(cuda::__rhadd(x, y) == (std::int64_t{x} + y + 1) >> 1);
    REQUIRE(cuda::__urhadd(a, b) == (std::uint64_t{a} + b + 1) >> 1);
    REQUIRE(cuda::__sad(x, y, c) == static_cast<unsigned>(std::abs(std::int64_t{x} - y) + c));
    REQUIRE(cuda::__dp4a(x, y, 1) == cuda::__dp4a(std::bit_cast<cuda::char4>(x), std::bit_cast<cuda::char4>(y), 1));
  }
}
