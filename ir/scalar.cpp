#include "ir/scalar.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/diagnostics.hpp"

namespace safetile::detail::ir {
namespace {

int width_of(DType type) { return type == DType::boolean ? 1 : 8 * size_of(type); }
std::int64_t as_signed(Bits bits) { return static_cast<std::int64_t>(bits); }

template <class Real>
Real as_real(Bits bits) {
  using Storage = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<Real>(static_cast<Storage>(bits));
}

Bits divide(DType type, Bits a, Bits b) {
  if (b == 0) return 0;
  if (!is_signed(type)) return a / b;
  return as_signed(b) == -1 ? -a : static_cast<Bits>(as_signed(a) / as_signed(b));
}

Bits unsigned_bits(DType type, Bits a) { return a & ~Bits{0} >> (64 - width_of(type)); }

Bits rotate_left(DType type, Bits a, Bits count) {
  const int shift = static_cast<int>(count % width_of(type));
  return shift == 0 ? a : a << shift | unsigned_bits(type, a) >> (width_of(type) - shift);
}

Bits high_half_of_product(DType type, Bits a, Bits b) {
  const auto extend = [&](Bits x) { return is_signed(type) ? static_cast<__uint128_t>(as_signed(x)) : x; };
  return static_cast<Bits>(extend(a) * extend(b) >> width_of(type));
}

Bits evaluate_integer(Opcode code, DType type, Bits a, Bits b) {
  const bool less = is_signed(type) ? as_signed(a) < as_signed(b) : a < b;
  const bool negative = is_signed(type) && as_signed(a) < 0;
  const bool shifts_out = b >= static_cast<Bits>(width_of(type));
  switch (code) {
    case Opcode::neg: return -a;
    case Opcode::abs: return negative ? -a : a;
    case Opcode::bit_not: return ~a;
    case Opcode::add: return a + b;
    case Opcode::sub: return a - b;
    case Opcode::mul: return a * b;
    case Opcode::div: return divide(type, a, b);
    case Opcode::rem: return b == 0 ? 0 : a - divide(type, a, b) * b;
    case Opcode::min: return less ? a : b;
    case Opcode::max: return less ? b : a;
    case Opcode::bit_and: return a & b;
    case Opcode::bit_or: return a | b;
    case Opcode::bit_xor: return a ^ b;
    case Opcode::shl: return shifts_out ? 0 : a << b;
    case Opcode::shr:
      if (shifts_out) return negative ? ~Bits{0} : 0;
      return negative ? ~(~a >> b) : a >> b;
    case Opcode::popcount: return std::popcount(unsigned_bits(type, a));
    case Opcode::countl_zero: return std::countl_zero(unsigned_bits(type, a)) - (64 - width_of(type));
    case Opcode::countr_zero: return std::min(std::countr_zero(a), width_of(type));
    case Opcode::rotl: return rotate_left(type, a, b);
    case Opcode::rotr: return rotate_left(type, a, -b);
    case Opcode::mul_high: return high_half_of_product(type, a, b);
    case Opcode::eq: return a == b;
    case Opcode::ne: return a != b;
    case Opcode::lt: return less;
    case Opcode::le: return less || a == b;
    default: internal_error(fmt::format("{} of an integer", info(code).name));
  }
}

template <class Real>
Real extreme(bool largest, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<Real>::quiet_NaN();
  const bool less = a < b || (a == b && std::signbit(a));
  return less == largest ? b : a;
}

// std::lgamma writes a global, on which two threads would race.
long double log_gamma(long double a) {
  int sign = 0;
  return lgammal_r(a, &sign);
}

// Evaluated in the widest float, so that the reference is as good as correctly rounded.
long double evaluate_function(Opcode code, long double a, long double b) {
  switch (code) {
    case Opcode::native_recip: return 1 / a;
    case Opcode::exp: return std::exp(a);
    case Opcode::native_exp2:
    case Opcode::exp2: return std::exp2(a);
    case Opcode::exp10: return std::pow(10.0L, a);
    case Opcode::expm1: return std::expm1(a);
    case Opcode::log: return std::log(a);
    case Opcode::native_log2:
    case Opcode::log2: return std::log2(a);
    case Opcode::log10: return std::log10(a);
    case Opcode::log1p: return std::log1p(a);
    case Opcode::native_rsqrt:
    case Opcode::rsqrt: return 1 / std::sqrt(a);
    case Opcode::cbrt: return std::cbrt(a);
    case Opcode::fast_sin:
    case Opcode::sin: return std::sin(a);
    case Opcode::fast_cos:
    case Opcode::cos: return std::cos(a);
    case Opcode::tan: return std::tan(a);
    case Opcode::asin: return std::asin(a);
    case Opcode::acos: return std::acos(a);
    case Opcode::atan: return std::atan(a);
    case Opcode::sinh: return std::sinh(a);
    case Opcode::cosh: return std::cosh(a);
    case Opcode::tanh: return std::tanh(a);
    case Opcode::asinh: return std::asinh(a);
    case Opcode::acosh: return std::acosh(a);
    case Opcode::atanh: return std::atanh(a);
    case Opcode::erf: return std::erf(a);
    case Opcode::erfc: return std::erfc(a);
    case Opcode::tgamma: return std::tgamma(a);
    case Opcode::lgamma: return log_gamma(a);
    case Opcode::round: return std::round(a);
    case Opcode::pow: return std::pow(a, b);
    case Opcode::hypot: return std::hypot(a, b);
    case Opcode::atan2: return std::atan2(a, b);
    case Opcode::fmin: return std::isnan(a) || std::isnan(b) ? std::fmin(a, b) : extreme(false, a, b);
    case Opcode::fmax: return std::isnan(a) || std::isnan(b) ? std::fmax(a, b) : extreme(true, a, b);
    case Opcode::fmod: return std::fmod(a, b);
    case Opcode::remainder: return std::remainder(a, b);
    case Opcode::ldexp: return std::ldexp(a, static_cast<int>(std::fmin(std::fmax(b, -4096.0L), 4096.0L)));
    default: internal_error(fmt::format("{} of a float", info(code).name));
  }
}

template <class Real>
Bits evaluate_real(Opcode code, Real a, Real b, Real c) {
  switch (code) {
    case Opcode::neg: return bits_of(-a);
    case Opcode::abs: return bits_of(std::fabs(a));
    case Opcode::add: return bits_of(a + b);
    case Opcode::sub: return bits_of(a - b);
    case Opcode::mul: return bits_of(a * b);
    case Opcode::div: return bits_of(a / b);
    case Opcode::min: return bits_of(extreme(false, a, b));
    case Opcode::max: return bits_of(extreme(true, a, b));
    case Opcode::fdim: return bits_of(std::fdim(a, b));
    case Opcode::copysign: return bits_of(std::copysign(a, b));
    case Opcode::fma: return bits_of(std::fma(a, b, c));
    case Opcode::sqrt: return bits_of(std::sqrt(a));
    case Opcode::floor: return bits_of(std::floor(a));
    case Opcode::ceil: return bits_of(std::ceil(a));
    case Opcode::trunc: return bits_of(std::trunc(a));
    case Opcode::rint: return bits_of(std::rint(a));
    case Opcode::settle: return bits_of(a);
    case Opcode::eq: return a == b;
    case Opcode::ne: return a != b;
    case Opcode::lt: return a < b;
    case Opcode::le: return a <= b;
    default: return bits_of(static_cast<Real>(evaluate_function(code, a, b)));
  }
}

// Keeps a sticky low bit in place of what a double cannot hold, so that narrowing it further rounds only once.
double to_double_rounding_to_odd(Bits magnitude) {
  const int excess = std::max(11 - std::countl_zero(magnitude), 0);
  const Bits kept = magnitude >> excess | ((magnitude & ((Bits{1} << excess) - 1)) != 0 ? 1 : 0);
  return std::ldexp(static_cast<double>(kept), excess);
}

Bits integer_to_float(DType to, DType from, Bits value) {
  const bool negative = is_signed(from) && as_signed(value) < 0;
  const Bits magnitude = negative ? -value : value;
  const double real = to == DType::f64 ? static_cast<double>(magnitude) : to_double_rounding_to_odd(magnitude);
  return encode_float(to, negative ? -real : real);
}

Bits float_to_integer(DType to, double value) {
  if (std::isnan(value)) return 0;
  const double limit = std::ldexp(1.0, width_of(to) - (is_signed(to) ? 1 : 0));
  if (value >= limit) return highest(to);
  if (value <= (is_signed(to) ? -limit : 0)) return lowest(to);
  return is_signed(to) ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

Bits cast(DType to, DType from, Bits value) {
  if (to == from) return value;
  if (!is_float(from)) {
    if (to == DType::boolean) return value != 0;
    return is_float(to) ? integer_to_float(to, from, value) : normalize(to, value);
  }
  const double real = decode_float(from, value);
  if (to == DType::boolean) return real != 0;
  return is_float(to) ? encode_float(to, real) : float_to_integer(to, real);
}

}  // namespace

Bits normalize(DType type, Bits raw) {
  const int unused = 64 - width_of(type);
  return is_signed(type) ? static_cast<Bits>(as_signed(raw << unused) >> unused) : raw << unused >> unused;
}

Bits read_element(DType type, const void* address) {
  Bits raw = 0;
  std::memcpy(&raw, address, size_of(type));
  return type == DType::boolean ? Bits{raw != 0} : normalize(type, raw);
}

void write_element(DType type, void* address, Bits value) { std::memcpy(address, &value, size_of(type)); }

Bits evaluate(Opcode code, DType result, DType operand, Bits a, Bits b, Bits c) {
  if (code == Opcode::select) return a != 0 ? b : c;
  if (code == Opcode::cast) return cast(result, operand, a);
  if (code == Opcode::bitcast) return normalize(result, a);
  if (operand == DType::f32) return evaluate_real(code, as_real<float>(a), as_real<float>(b), as_real<float>(c));
  if (operand == DType::f64) return evaluate_real(code, as_real<double>(a), as_real<double>(b), as_real<double>(c));
  return normalize(result, evaluate_integer(code, operand, a, b));
}

Bits combine(Combine how, DType type, Bits old, Bits value, Bits expected) {
  const auto apply = [&](Opcode code) {
    const DType wide = compute_type(type);
    return cast(type, wide, evaluate(code, wide, wide, cast(wide, type, old), cast(wide, type, value)));
  };
  switch (how) {
    case Combine::exchange: return value;
    case Combine::add: return apply(Opcode::add);
    case Combine::min: return apply(Opcode::min);
    case Combine::max: return apply(Opcode::max);
    case Combine::bit_and: return old & value;
    case Combine::bit_or: return old | value;
    case Combine::bit_xor: return old ^ value;
    case Combine::compare_exchange: return old == expected ? value : old;
  }
  return old;
}

Shortcut find_shortcut(Opcode code, DType type, std::optional<Bits> second, bool same_operands) {
  const auto choose = [](bool first, bool other = false, Shortcut otherwise = Shortcut::second) {
    if (first) return Shortcut::first;
    return other ? otherwise : Shortcut::none;
  };
  if (is_float(type)) return choose(second == encode_float(type, 1) && (code == Opcode::mul || code == Opcode::div));
  const bool zero = second == Bits{0};
  const bool one = second == Bits{1};
  const bool ones = second == normalize(type, ~Bits{0});
  switch (code) {
    case Opcode::add:
    case Opcode::shl:
    case Opcode::shr: return choose(zero);
    case Opcode::bit_xor:
    case Opcode::sub: return choose(zero, same_operands, Shortcut::zero);
    case Opcode::mul:
    case Opcode::div: return choose(one, zero);
    case Opcode::rem: return choose(false, one || zero, Shortcut::zero);
    case Opcode::bit_and: return choose(ones || same_operands, zero);
    case Opcode::bit_or: return choose(zero || same_operands, ones);
    case Opcode::min:
    case Opcode::max: return choose(same_operands);
    default: return Shortcut::none;
  }
}

bool is_commutative(Opcode code) {
  return code == Opcode::add || code == Opcode::mul || code == Opcode::min || code == Opcode::max ||
         code == Opcode::bit_and || code == Opcode::bit_or || code == Opcode::bit_xor || code == Opcode::eq ||
         code == Opcode::ne;
}

Bits identity_of(Opcode combiner, DType type) {
  switch (combiner) {
    case Opcode::min: return highest(type);
    case Opcode::max: return lowest(type);
    case Opcode::bit_and: return normalize(type, ~Bits{0});
    case Opcode::mul: return evaluate(Opcode::cast, type, DType::i32, 1);
    default: return 0;
  }
}

bool is_exact_cast(DType from, DType to) {
  return promote(from, to) == to || from == DType::boolean ||
         (is_unsigned(from) && is_signed(to) && size_of(to) > size_of(from));
}

Bits lowest(DType type) {
  if (is_float(type)) return encode_float(type, -std::numeric_limits<double>::infinity());
  return is_signed(type) ? ~highest(type) : 0;
}

Bits highest(DType type) {
  if (is_float(type)) return encode_float(type, std::numeric_limits<double>::infinity());
  return ~Bits{0} >> (64 - width_of(type) + (is_signed(type) ? 1 : 0));
}

std::string format_element(DType type, Bits value) {
  if (type == DType::boolean) return value != 0 ? "true" : "false";
  if (type == DType::f64) return fmt::format("{}", decode_float(type, value));
  if (is_float(type)) return fmt::format("{}", static_cast<float>(decode_float(type, value)));
  return is_signed(type) ? std::to_string(as_signed(value)) : std::to_string(value);
}

}  // namespace safetile::detail::ir
