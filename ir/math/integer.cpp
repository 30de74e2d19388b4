// Functions of the bits of integers.
#include "ir/math/functions.hpp"

namespace safetile::detail::ir::math {
namespace {

// The same bits, with zeros above them to fill 32 or 64.
Expr as_word(Expr x) {
  const Expr word = x.cast(x.width() == 64 ? DType::u64 : DType::u32);
  return x.width() < 32 ? word & ((1 << x.width()) - 1) : word;
}

// Sums neighbouring fields of 1, 2 and 4 bits; the product then sums the bytes into the top one.
Expr count_ones(Expr word) {
  constexpr Bits ones = ~Bits{0};
  const Expr pairs = word - (word >> 1 & ones / 3);
  const Expr nibbles = (pairs & ones / 5) + (pairs >> 2 & ones / 5);
  const Expr bytes = (nibbles + (nibbles >> 4)) & ones / 17;
  return bytes * (ones / 255) >> (word.width() - 8);
}

}  // namespace

Expr popcount(Expr x) { return count_ones(as_word(x)).cast(x.dtype()); }

Expr countl_zero(Expr x) {
  Expr smeared = as_word(x);
  for (int shift = 1; shift < x.width(); shift *= 2) smeared = smeared | smeared >> shift;
  return (x.width() - count_ones(smeared)).cast(x.dtype());
}

Expr countr_zero(Expr x) { return popcount(~x & (x - 1)); }

Expr rotl(Expr x, Expr count) {
  const Expr word = as_word(x);
  const Expr shift = as_word(count);
  return (word << (shift & (x.width() - 1)) | word >> (-shift & (x.width() - 1))).cast(x.dtype());
}

Expr rotr(Expr x, Expr count) { return rotl(x, -count); }

Expr mul_high(Expr x, Expr y) {
  if (x.width() < 64) {
    const DType wide = is_signed(x.dtype()) ? DType::i64 : DType::u64;
    return (x.cast(wide) * y.cast(wide) >> x.width()).cast(x.dtype());
  }
  constexpr Bits half = 0xFFFFFFFF;
  const Expr a = as_word(x);
  const Expr b = as_word(y);
  const Expr first = (a >> 32) * (b & half) + ((a & half) * (b & half) >> 32);
  const Expr second = (a & half) * (b >> 32) + (first & half);
  const Expr high = ((a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)).cast(x.dtype());
  // Read as unsigned, a negative factor is 2^64 too large.
  return is_signed(x.dtype()) ? high - (x >> 63 & y) - (y >> 63 & x) : high;
}

}  // namespace safetile::detail::ir::math
