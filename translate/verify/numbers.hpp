// Numbers of every `Type` as bits. The GPU test program holds a copy of this file.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "translate/port.hpp"

namespace safetile::detail::port {

static_assert(std::endian::native == std::endian::little, "memory is laid out as a GPU's is");

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

constexpr std::int64_t sign_extended(std::uint64_t bits, int width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

inline std::uint64_t load_bits(const std::uint8_t* from, int size) {
  const auto load = [from](auto bits) {
    std::memcpy(&bits, from, sizeof bits);
    return bits;
  };
  if (size == 4) return load(std::uint32_t{});
  if (size == 8) return load(std::uint64_t{});
  return size == 2 ? load(std::uint16_t{}) : *from;
}

inline void store_bits(std::uint8_t* to, int size, std::uint64_t bits) {
  switch (size) {
    case 8: std::memcpy(to, &bits, 8); break;
    case 4: std::memcpy(to, &bits, 4); break;
    case 2: std::memcpy(to, &bits, 2); break;
    default: std::memcpy(to, &bits, 1);
  }
}

constexpr int fraction_bits(Type type) {
  if (type == Type::f32) return 23;
  if (type == Type::f64) return 52;
  return type == Type::f16 ? 10 : 7;
}

/// At least the distance from a float of magnitude 1 to its neighbours.
constexpr double epsilon_of(Type type) { return 1.0 / static_cast<double>(std::uint64_t{1} << fraction_bits(type)); }

inline double decode_narrow(Type type, std::uint64_t bits) {
  if (type == Type::bf16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// Rounds to nearest even.
inline std::uint64_t encode_narrow(Type type, double value) {
  if (std::isnan(value)) return 0x7fff;
  const int fraction = fraction_bits(type);
  const int least_exponent = type == Type::f16 ? -14 : -126;
  const std::uint64_t infinity = 0x7fff & ~low_bits(fraction);
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | infinity;
  const int exponent = std::max(std::ilogb(value), least_exponent);
  // The leading one, and a carry out of the fraction, both add to the exponent's field.
  const auto significand = static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction - exponent)));
  return sign | std::min(infinity, (static_cast<std::uint64_t>(exponent - least_exponent) << fraction) + significand);
}

inline double decode(Type type, std::uint64_t bits) {
  if (type == Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == Type::f64) return std::bit_cast<double>(bits);
  if (is_float(type)) return decode_narrow(type, bits);
  return is_signed(type) ? static_cast<double>(sign_extended(bits, 8 * size_of(type))) : static_cast<double>(bits);
}

/// An integer wraps.
inline std::uint64_t encode(Type type, double value) {
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (type == Type::f64) return std::bit_cast<std::uint64_t>(value);
  if (is_float(type)) return encode_narrow(type, value);
  if (type == Type::boolean) return value != 0 ? 1 : 0;
  const auto whole = static_cast<std::int64_t>(std::clamp(value, -0x1p63, 0x1p63 - 1024));
  return static_cast<std::uint64_t>(whole) & low_bits(8 * size_of(type));
}

/// Whether an element is what was expected. All NaNs are alike, and so are the zeros.
inline bool is_close(Type type, std::uint64_t expected, std::uint64_t found, double tolerance) {
  if (expected == found) return true;
  if (!is_float(type)) return false;
  const double a = decode(type, expected);
  const double b = decode(type, found);
  return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
}

}  // namespace safetile::detail::port
