// Counter-based random numbers. Each is a function of a seed and a counter alone, with the same bits on every device.
#pragma once

#include <safetile/math.hpp>
#include <safetile/operators.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace safetile {
namespace random {

/// Four tiles of 32 random bits.
template <int... S>
using Words = std::array<Tile<std::uint32_t, S...>, 4>;

/// Philox4x32-10. The key is `seed`, and the 128-bit counter is `counter` below `stream`, each with its low word first.
template <class Counter, int... S>
Words<S...> philox(const Scalar<std::uint64_t>& seed, const Tile<Counter, S...>& counter,
                   const Scalar<std::uint64_t>& stream = 0) {
  detail::check_element<detail::Accepts::integers, Counter>();
  using Word = std::uint32_t;
  const auto position = cast<std::uint64_t>(counter);
  Words<S...> words{cast<Word>(position), cast<Word>(position >> 32), cast<Word>(stream), cast<Word>(stream >> 32)};
  auto first_key = cast<Word>(seed);
  auto second_key = cast<Word>(seed >> 32);
  for (int i = 0; i < 10; ++i) {
    const auto first = cast<std::uint64_t>(words[0]) * 0xD2511F53U;
    const auto second = cast<std::uint64_t>(words[2]) * 0xCD9E8D57U;
    words = {cast<Word>(second >> 32) ^ words[1] ^ first_key, cast<Word>(second),
             cast<Word>(first >> 32) ^ words[3] ^ second_key, cast<Word>(first)};
    first_key += 0x9E3779B9U;
    second_key += 0xBB67AE85U;
  }
  return words;
}

}  // namespace random

namespace detail {

template <class T, int... S>
Tile<T, S...> unit_interval(const Tile<std::uint32_t, S...>& high, const Tile<std::uint32_t, S...>& low) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "draw a float or a double, and convert it with st::cast");
  if constexpr (std::is_same_v<T, float>) {
    return cast<T>(high >> 8) * 0x1p-24;
  } else {
    return cast<T>((cast<std::uint64_t>(high) << 32 | low) >> 11) * 0x1p-53;
  }
}

// st::log and st::sin may differ between devices in the last place. These two series round alike everywhere, since no
// product in them feeds a sum that a back end could contract.

/// For a normal, positive x.
template <class T, int... S>
Tile<T, S...> portable_log(const Tile<T, S...>& x) {
  using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  constexpr int shift = std::numeric_limits<T>::digits - 1;
  const auto exponent = (bitcast<Integer>(x) - std::bit_cast<Integer>(std::numbers::sqrt2_v<T> / 2)) >> shift;
  const auto mantissa = bitcast<T>(bitcast<Integer>(x) - (exponent << shift));
  const auto ratio = (mantissa - 1) / (mantissa + 1);
  const auto square = ratio * ratio;
  Tile<T, S...> series;
  for (int power = sizeof(T) == 4 ? 9 : 21; power > 0; power -= 2) series = fma(series, square, 2.0 / power);
  return fma(cast<T>(exponent), std::numbers::ln2, ratio * series);
}

/// For |x| <= pi / 2.
template <class T, int... S>
Tile<T, S...> portable_sin(const Tile<T, S...>& x) {
  const auto square = x * x;
  Tile<T, S...> series = 1;
  for (int power = sizeof(T) == 4 ? 13 : 21; power > 1; power -= 2) {
    series = fma(series, square * (-1.0 / (power * (power - 1))), 1);
  }
  return x * series;
}

}  // namespace detail

namespace random {

/// 32 random bits for each counter: the first word of `philox`.
template <class Counter, int... S>
Tile<std::uint32_t, S...> bits(const Scalar<std::uint64_t>& seed, const Tile<Counter, S...>& counter,
                               const Scalar<std::uint64_t>& stream = 0) {
  return philox(seed, counter, stream)[0];
}

/// Uniform on [0, 1), in steps of 2^-24 for float and 2^-53 for double.
template <class T = float, class Counter, int... S>
Tile<T, S...> uniform(const Scalar<std::uint64_t>& seed, const Tile<Counter, S...>& counter,
                      const Scalar<std::uint64_t>& stream = 0) {
  const Words<S...> words = philox(seed, counter, stream);
  return detail::unit_interval<T>(words[0], words[1]);
}

/// Normal, with mean 0 and variance 1, by the Box-Muller transform. Always finite.
template <class T = float, class Counter, int... S>
Tile<T, S...> normal(const Scalar<std::uint64_t>& seed, const Tile<Counter, S...>& counter,
                     const Scalar<std::uint64_t>& stream = 0) {
  const Words<S...> words = philox(seed, counter, stream);
  const auto radius = sqrt(detail::portable_log(1 - detail::unit_interval<T>(words[0], words[1])) * -2);
  // The sine is distributed over this half turn as over a whole one. The offset makes the steps symmetric about 0.
  constexpr T middle_offset = std::numeric_limits<T>::epsilon() / 4;
  const auto half_turns = detail::unit_interval<T>(words[2], words[3]) - 0.5 + middle_offset;
  return radius * detail::portable_sin(half_turns * std::numbers::pi);
}

}  // namespace random
}  // namespace safetile
