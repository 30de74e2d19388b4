#include "translate/lift/ir/arithmetic.hpp"

namespace safetile::detail::port::lifter {

std::int64_t wrapped(Type type, std::int64_t value) {
  if (type == Type::boolean) return value != 0 ? 1 : 0;
  const int spare = 64 - 8 * size_of(type);
  const std::uint64_t high = static_cast<std::uint64_t>(value) << spare;
  return is_signed(type) ? static_cast<std::int64_t>(high) >> spare : static_cast<std::int64_t>(high >> spare);
}

std::optional<std::int64_t> compute(Op op, Type type, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool sign = is_signed(type);
  const bool less = sign ? a < b : x < y;
  const auto result = [&](std::uint64_t bits) { return wrapped(type, static_cast<std::int64_t>(bits)); };
  if ((op == Op::div || op == Op::rem) && b == 0) return std::nullopt;
  if ((op == Op::shl || op == Op::shr) && (b < 0 || b >= 8 * size_of(type))) return std::nullopt;
  switch (op) {
    case Op::add: return result(x + y);
    case Op::sub: return result(x - y);
    case Op::mul: return result(x * y);
    case Op::div: return !sign ? result(x / y) : b == -1 ? result(0 - x) : a / b;
    case Op::rem: return !sign ? result(x % y) : b == -1 ? 0 : a % b;
    case Op::both:
    case Op::bit_and: return a & b;
    case Op::either:
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return result(x << b);
    case Op::shr: return sign ? a >> b : result(x >> b);
    case Op::min: return less ? a : b;
    case Op::max: return less ? b : a;
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return less;
    case Op::le: return less || a == b;
    default: return std::nullopt;
  }
}

std::int64_t shuffle_source(const Node& shuffle, std::int64_t lane, std::int64_t operand) {
  const std::int64_t width = shuffle.bits;
  const std::int64_t first = lane / width * width;
  if (shuffle.name == "shuffle") return first + (operand & (width - 1));
  if (shuffle.name == "shuffle_up") return lane - operand >= first ? lane - operand : lane;
  const std::int64_t source = shuffle.name == "shuffle_down" ? lane + operand : lane ^ (operand & 31);
  return source < first + width ? source : lane;
}

}  // namespace safetile::detail::port::lifter
