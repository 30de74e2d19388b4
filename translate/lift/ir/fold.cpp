// Making a node, in its simplest form.
#include <algorithm>
#include <cmath>

#include "translate/lift/ir/arithmetic.hpp"
#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {
namespace {

bool is_constant(const Expr& expr) { return expr->op == Op::constant; }

bool holds_every_value(Type wide, Type narrow) {
  if (is_float(wide) || is_float(narrow)) return is_float(wide) && is_float(narrow) && size_of(wide) > size_of(narrow);
  if (narrow == Type::boolean) return true;
  return size_of(wide) > size_of(narrow) && (is_signed(wide) || is_unsigned(narrow));
}

Expr fold_constant_cast(Type type, const Node& value) {
  if (is_float(value.type)) {
    if (type == Type::boolean) return truth(value.real != 0);
    if (is_float(type)) return size_of(type) >= 4 || value.real == 0 ? real_number(type, value.real) : nullptr;
    const bool fits = std::abs(value.real) < 1e18 &&
                      wrapped(type, static_cast<std::int64_t>(value.real)) == static_cast<std::int64_t>(value.real);
    return fits ? number(type, static_cast<std::int64_t>(value.real)) : nullptr;
  }
  if (is_float(type)) {
    const bool is_exact = std::abs(static_cast<double>(value.bits)) <= (size_of(type) == 2 ? 256 : 0x1p53) &&
                          (value.type != Type::u64 || value.bits >= 0);
    return is_exact ? real_number(type, static_cast<double>(value.bits)) : nullptr;
  }
  const std::int64_t bits = wrapped(type, value.bits);
  const bool keeps_name = bits == value.bits && type != Type::boolean;
  return std::make_shared<Node>(Node{.type = type, .bits = bits, .name = keeps_name ? value.name : ""});
}

Expr fold_cast(Type type, const Expr& value) {
  if (value->type == type) return value;
  if (is_constant(value)) return fold_constant_cast(type, *value);
  if (type == Type::boolean) return make(Op::ne, {value, number(value->type, 0)});
  if (value->op != Op::cast || value->name == low_24_cast) return nullptr;
  const Expr& inner = value->args[0];
  const bool only_truncates =
      is_integer(type) && is_integer(value->type) && !is_float(inner->type) && size_of(type) <= size_of(value->type);
  if (only_truncates && is_wide_integer(type) && value->name == wrapping_cast)
    return named_cast(wrapping_cast, type, inner);
  return only_truncates || holds_every_value(value->type, inner->type) ? cast(type, inner) : nullptr;
}

Expr fold_named_cast(const Node& node) {
  const Expr& value = node.args[0];
  if (node.name == low_24_cast) return as_integer(value) >= 0 && value->bits < 1 << 23 ? value : nullptr;
  if (is_constant(value)) return cast(node.type, value);
  const bool only_truncates = value->op == Op::cast && is_wide_integer(value->args[0]->type) &&
                              size_of(node.type) <= std::min(size_of(value->type), size_of(value->args[0]->type));
  return only_truncates ? named_cast(wrapping_cast, node.type, value->args[0]) : nullptr;
}

Expr fold_reals(Op op, Type type, double a, double b) {
  if (size_of(type) < 4) return nullptr;
  switch (op) {
    case Op::add: return real_number(type, a + b);
    case Op::sub: return real_number(type, a - b);
    case Op::mul: return real_number(type, a * b);
    case Op::div: return real_number(type, a / b);
    case Op::eq: return truth(a == b);
    case Op::ne: return truth(a != b);
    case Op::lt: return truth(a < b);
    case Op::le: return truth(a <= b);
    default: return nullptr;
  }
}

// Gathers the constants of a sum or a product at its right end.
Expr gather_constants(const Node& node) {
  const Expr& a = node.args[0];
  const Expr& b = node.args[1];
  if (!is_constant(b) || a->args.size() != 2 || !is_constant(a->args[1]) || !b->name.empty() ||
      !a->args[1]->name.empty())
    return nullptr;
  if (node.op == Op::mul && a->op == Op::mul) return a->args[0] * (a->args[1] * b);
  if (node.op == Op::add && a->op == Op::add) return a->args[0] + (a->args[1] + b);
  if (node.op == Op::sub && a->op == Op::add && is_signed(node.type)) return a->args[0] + (a->args[1] - b);
  if (node.op == Op::add && a->op == Op::sub && is_signed(node.type)) return a->args[0] + (b - a->args[1]);
  return nullptr;
}

// Such as the -1 of `threadIdx.x + -1`, which C++ has made unsigned.
bool is_small_negative(const Expr& expr) {
  return is_constant(expr) && expr->type == Type::u32 && expr->bits > UINT32_MAX - largest_size;
}

Expr fold_identity(const Node& node) {
  const Expr& a = node.args[0];
  const Expr& b = node.args[1];
  if (node.op == Op::add && is_small_negative(a)) return b - make(Op::negate, {a});
  if ((node.op == Op::add || node.op == Op::sub) && is_small_negative(b))
    return make(node.op == Op::add ? Op::sub : Op::add, {a, make(Op::negate, {b})});
  switch (node.op) {
    case Op::add:
      if (is_constant(b) && is_signed(node.type) && b->bits < 0 && b->bits > INT32_MIN && b->name.empty())
        return a - number(node.type, -b->bits);
      [[fallthrough]];
    case Op::bit_or:
    case Op::bit_xor: return is_number(a, 0) ? b : is_number(b, 0) ? a : nullptr;
    case Op::sub:
    case Op::shl:
    case Op::shr: return is_number(b, 0) ? a : nullptr;
    case Op::mul:
      if (is_number(a, 0) || is_number(b, 0)) return number(node.type, 0);
      return is_number(a, 1) ? b : is_number(b, 1) ? a : nullptr;
    case Op::div: return is_number(b, 1) || is_number(a, 0) ? a : nullptr;
    case Op::rem: return is_number(b, 1) || is_number(a, 0) ? number(node.type, 0) : nullptr;
    case Op::min:
    case Op::max: return same(a, b) ? a : nullptr;
    case Op::both: return is_constant(a) ? (a->bits != 0 ? b : a) : is_constant(b) ? (b->bits != 0 ? a : b) : nullptr;
    case Op::either: return is_constant(a) ? (a->bits != 0 ? a : b) : is_constant(b) ? (b->bits != 0 ? b : a) : nullptr;
    case Op::eq:
    case Op::ne:
      if (a->type == Type::boolean && same(a, b)) return truth(node.op == Op::eq);
      if (!is_number(b, 0) || a->op != Op::cast || a->args[0]->type != Type::boolean) return nullptr;
      return node.op == Op::ne ? a->args[0] : invert(a->args[0]);
    default: return nullptr;
  }
}

Expr fold_binary(const Node& node) {
  const Expr& a = node.args[0];
  const Expr& b = node.args[1];
  if (is_float(a->type))
    return is_constant(a) && is_constant(b) ? fold_reals(node.op, a->type, a->real, b->real) : nullptr;
  if (is_constant(a) && is_constant(b)) {
    const auto result = compute(node.op, a->type, a->bits, b->bits);
    return result ? number(node.type, *result) : nullptr;
  }
  const Expr simpler = fold_identity(node);
  return simpler ? simpler : gather_constants(node);
}

Expr fold_inversion(const Expr& a) {
  if (is_constant(a)) return number(a->type, a->type == Type::boolean ? 1 - a->bits : ~a->bits);
  switch (a->op) {
    case Op::invert: return a->args[0];
    case Op::eq: return make(Op::ne, a->args);
    case Op::ne: return make(Op::eq, a->args);
    case Op::both: return make(Op::either, {invert(a->args[0]), invert(a->args[1])});
    case Op::either: return both(invert(a->args[0]), invert(a->args[1]));
    case Op::lt:
    case Op::le:
      if (is_float(a->args[0]->type)) return nullptr;
      return make(a->op == Op::lt ? Op::le : Op::lt, {a->args[1], a->args[0]});
    default: return nullptr;
  }
}

Expr fold_selection(const Exprs& args) {
  if (is_constant(args[0])) return args[args[0]->bits != 0 ? 1 : 2];
  if (same(args[1], args[2])) return args[1];
  if (args[0]->op == Op::invert) return select(args[0]->args[0], args[2], args[1]);

  if (args[1]->type != Type::boolean) return nullptr;
  if (is_number(args[2], 0)) return both(args[0], args[1]);
  if (is_number(args[1], 0)) return both(invert(args[0]), args[2]);
  return is_number(args[1], 1) ? make(Op::either, {args[0], args[2]}) : nullptr;
}

Expr fold(const Node& node) {
  if (node.op >= Op::add && node.op <= Op::either) return fold_binary(node);
  if (node.args.empty()) return nullptr;
  const Expr& a = node.args[0];
  switch (node.op) {
    case Op::cast: return node.name.empty() ? fold_cast(node.type, a) : fold_named_cast(node);
    case Op::bitcast:
      if (a->type == node.type || (!is_float(a->type) && !is_float(node.type))) return cast(node.type, a);
      if (is_constant(a) && a->bits == 0 && a->real == 0 && !std::signbit(a->real)) return number(node.type, 0);
      return a->op == Op::bitcast ? bitcast(node.type, a->args[0]) : nullptr;
    case Op::negate:
      if (!is_constant(a)) return nullptr;
      return is_float(a->type) ? real_number(a->type, -a->real) : number(a->type, 0) - a;
    case Op::invert: return fold_inversion(a);
    case Op::select: return fold_selection(node.args);
    default: return nullptr;
  }
}

}  // namespace

Expr make(Node node) {
  Expr simpler = fold(node);
  return simpler ? simpler : std::make_shared<Node>(std::move(node));
}

}  // namespace safetile::detail::port::lifter
