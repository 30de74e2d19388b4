#pragma once

#include <cstdint>

namespace safetile::detail {

inline constexpr int max_rank = 6;

/// An element type at run time.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f8e4m3,
  f8e5m2,
  f16,
  bf16,
  tf32,
  f32,
  f64,
  none,
};

/// One element of any type: a signed integer sign-extended, everything else zero-extended from its stored bits.
using Bits = std::uint64_t;

constexpr bool is_signed(DType type) { return type >= DType::i8 && type <= DType::i64; }
constexpr bool is_unsigned(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return type >= DType::f8e4m3 && type <= DType::f64; }
/// Floats that are only stored: they compute in f32.
constexpr bool is_narrow_float(DType type) { return type >= DType::f8e4m3 && type <= DType::tf32; }

/// Bytes of one element in memory.
constexpr int size_of(DType type) {
  switch (type) {
    case DType::i16:
    case DType::u16:
    case DType::f16:
    case DType::bf16: return 2;
    case DType::i32:
    case DType::u32:
    case DType::tf32:
    case DType::f32: return 4;
    case DType::i64:
    case DType::u64:
    case DType::f64: return 8;
    default: return 1;
  }
}

/// The type that holds every value of both, or `none` if the mix needs a cast.
constexpr DType promote(DType a, DType b) {
  if (a == b) return a;
  const DType narrower = a < b ? a : b;
  const DType wider = a < b ? b : a;
  if ((is_signed(a) && is_signed(b)) || (is_unsigned(a) && is_unsigned(b))) return wider;
  if (is_float(a) && is_float(b) && (size_of(narrower) < size_of(wider) || narrower == DType::tf32)) return wider;
  return DType::none;
}

/// The type in which arithmetic on `type` is done, and in which its sums are returned.
constexpr DType compute_type(DType type) { return is_narrow_float(type) ? DType::f32 : type; }

/// The type of the sum that `mma` adds products of `type` to.
constexpr DType accumulator_type(DType type) {
  return type == DType::i8 || type == DType::u8 ? DType::i32 : compute_type(type);
}

const char* name_of(DType type);

/// Rounds once, to nearest even, to any float type; fp8 saturates.
Bits encode_float(DType type, double value);
double decode_float(DType type, Bits bits);

}  // namespace safetile::detail
