#include <safetile/detail/dtype.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace safetile::detail {
namespace {

struct Format {
  int exponent_bits;
  int fraction_bits;
  int padding_bits;  // Zeros stored below the fraction.
  Bits largest;      // These three leave out the sign and the padding.
  Bits overflow;
  Bits nan;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  Bits sign() const { return Bits{1} << (exponent_bits + fraction_bits); }
};

Format format_of(DType type) {
  switch (type) {
    case DType::f8e4m3: return {4, 3, 0, 0x7E, 0x7E, 0x7F};
    case DType::f8e5m2: return {5, 2, 0, 0x7B, 0x7B, 0x7F};
    case DType::f16: return {5, 10, 0, 0x7BFF, 0x7C00, 0x7FFF};
    case DType::bf16: return {8, 7, 0, 0x7F7F, 0x7F80, 0x7FFF};
    default: return {8, 10, 13, 0x3FBFF, 0x3FC00, 0x3FFFF};
  }
}

constexpr int double_fraction_bits = 52;
constexpr int double_bias = 1023;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<Bits>(exponent + double_bias) << double_fraction_bits);
}

Bits encode_magnitude(const Format& format, double magnitude) {
  const Bits bits = std::bit_cast<Bits>(magnitude);
  const int exponent = static_cast<int>(bits >> double_fraction_bits) - double_bias + format.bias();
  const int dropped = double_fraction_bits - format.fraction_bits + std::max(1 - exponent, 0);
  if (dropped > double_fraction_bits + 1) return 0;
  const Bits implicit_one = Bits{1} << double_fraction_bits;
  const Bits significand = (bits & (implicit_one - 1)) | implicit_one;
  const Bits rounded = (significand + (Bits{1} << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  // The implicit one, and any carry of the rounding, add themselves to the exponent.
  const Bits code = (static_cast<Bits>(std::max(exponent - 1, 0)) << format.fraction_bits) + rounded;
  return code > format.largest ? format.overflow : code;
}

}  // namespace

const char* name_of(DType type) {
  constexpr std::array names{"bool",   "i8",     "i16", "i32",  "i64",  "u8",  "u16", "u32", "u64",
                             "f8e4m3", "f8e5m2", "f16", "bf16", "tf32", "f32", "f64", "none"};
  return names[static_cast<std::size_t>(type)];
}

Bits encode_float(DType type, double value) {
  if (type == DType::f64) return std::bit_cast<Bits>(value);
  if (type == DType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const Format format = format_of(type);
  if (std::isnan(value)) return format.nan << format.padding_bits;
  return (encode_magnitude(format, std::fabs(value)) | (std::signbit(value) ? format.sign() : 0))
         << format.padding_bits;
}

double decode_float(DType type, Bits bits) {
  if (type == DType::f64) return std::bit_cast<double>(bits);
  if (type == DType::f32 || type == DType::tf32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == DType::bf16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  const Format format = format_of(type);
  const Bits code = bits & (format.sign() - 1);
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  if (code == format.largest + 1 && code != format.nan) return sign * std::numeric_limits<double>::infinity();
  if (code > format.largest) return std::numeric_limits<double>::quiet_NaN();
  const int exponent = static_cast<int>(code >> format.fraction_bits);
  const Bits implicit_one = Bits{1} << format.fraction_bits;
  const Bits significand = (code & (implicit_one - 1)) | (exponent > 0 ? implicit_one : 0);
  return sign * static_cast<double>(significand) *
         power_of_two(std::max(exponent, 1) - format.bias() - format.fraction_bits);
}

}  // namespace safetile::detail
