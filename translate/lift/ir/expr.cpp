#include "translate/lift/ir/expr.hpp"

#include <algorithm>
#include <bit>

#include "translate/lift/ir/arithmetic.hpp"

namespace safetile::detail::port::lifter {

Expr make(Op op, Exprs args) {
  if (args.size() == 2 && args[0]->type != args[1]->type) {
    for (Expr& arg : args) arg = cast(Type::i64, arg);
  }
  const Type type = op >= Op::eq && op <= Op::le ? Type::boolean : args.back()->type;
  return make({.op = op, .type = type, .args = std::move(args)});
}

Expr leaf(Op op, int id, Type type) { return make({.op = op, .type = type, .id = id}); }

Expr number(Type type, std::int64_t value) {
  if (is_float(type)) return real_number(type, static_cast<double>(value));
  return make({.type = type, .bits = wrapped(type, value)});
}

Expr real_number(Type type, double value) {
  return make({.type = type, .real = type == Type::f64 ? value : static_cast<float>(value)});
}

Expr index(std::int64_t value) { return number(Type::i64, value); }
Expr truth(bool value) { return number(Type::boolean, value ? 1 : 0); }
Expr cast(Type type, const Expr& value) { return make({.op = Op::cast, .type = type, .args = {value}}); }
Expr bitcast(Type type, const Expr& value) { return make({.op = Op::bitcast, .type = type, .args = {value}}); }

Expr named_cast(const char* name, Type type, const Expr& value) {
  return make({.op = Op::cast, .type = type, .args = {value}, .name = name});
}

Expr call(std::string name, Type type, Exprs args) {
  return make({.op = Op::call, .type = type, .args = std::move(args), .name = std::move(name)});
}

Expr access(Op op, int buffer, const Expr& data, const Expr& position, const Place& place) {
  return make({.op = op, .type = data->type, .args = {truth(true), data, position}, .id = buffer, .place = place});
}

Expr with_args(const Expr& expr, Exprs args) {
  if (args == expr->args) return expr;
  Node node = *expr;
  node.args = std::move(args);
  return make(std::move(node));
}

Expr operator+(const Expr& a, const Expr& b) { return make(Op::add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return make(Op::sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return make(Op::mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return make(Op::div, {a, b}); }
Expr both(const Expr& a, const Expr& b) { return make(Op::both, {a, b}); }
Expr invert(const Expr& a) { return make(Op::invert, {a}); }
Expr select(const Expr& condition, const Expr& a, const Expr& b) { return make(Op::select, {condition, a, b}); }

Expr ceil_div(const Expr& a, const Expr& b) {
  if (const auto divisor = as_integer(b); divisor && *divisor > 0) {
    if (const auto exact = divided_exactly(a, *divisor)) return cast(Type::i64, *exact);
    if (const auto value = as_integer(a)) return index(*value / *divisor + (*value % *divisor > 0 ? 1 : 0));
  }
  return call("ceil_div", Type::i64, {cast(Type::i64, a), cast(Type::i64, b)});
}

std::optional<Expr> divided_exactly(const Expr& value, std::int64_t divisor) {
  if (divisor == 1) return value;
  if (const auto known = as_integer(value))
    return *known % divisor == 0 ? std::optional(number(value->type, *known / divisor)) : std::nullopt;
  if (is_named_cast(value, "") && is_wide_integer(value->type) && is_signed(value->args[0]->type)) {
    const auto inner = divided_exactly(value->args[0], divisor);
    return inner ? std::optional(cast(value->type, *inner)) : std::nullopt;
  }
  if (value->op != Op::mul && value->op != Op::add && value->op != Op::sub) return std::nullopt;
  const auto left = divided_exactly(value->args[0], divisor);
  const auto right = divided_exactly(value->args[1], divisor);
  if (value->op != Op::mul) return left && right ? std::optional(make(value->op, {*left, *right})) : std::nullopt;
  if (right) return value->args[0] * *right;
  return left ? std::optional(*left * value->args[1]) : std::nullopt;
}

Expr uncast(Expr value) {
  while (is_named_cast(value, "") && is_wide_integer(value->type) && is_wide_integer(value->args[0]->type))
    value = Expr(value->args[0]);
  return value;
}

Exprs conjuncts(const Expr& condition) {
  if (is_number(condition, 1)) return {};
  if (condition->op != Op::both) return {condition};
  Exprs parts = conjuncts(condition->args[0]);
  for (const Expr& part : conjuncts(condition->args[1])) parts.push_back(part);
  return parts;
}

Expr conjunction(const Exprs& conditions) {
  Expr result = truth(true);
  for (const Expr& condition : conditions) result = both(result, condition);
  return result;
}

std::optional<std::int64_t> as_integer(const Expr& expr) {
  return expr->op == Op::constant && !is_float(expr->type) ? std::optional(expr->bits) : std::nullopt;
}

bool is_number(const Expr& expr, std::int64_t value) { return as_integer(expr) == value; }
bool is_access(const Expr& expr) { return expr->op >= Op::load && expr->op <= Op::atomic; }
bool is_named_cast(const Expr& expr, const char* name) { return expr->op == Op::cast && expr->name == name; }
bool is_comparison(const Expr& expr) { return expr->op >= Op::eq && expr->op <= Op::le; }
bool has_arms(const Expr& expr) { return expr->op >= Op::both && expr->op <= Op::select; }
bool is_ring_operation(Op op) { return op == Op::add || op == Op::sub || op == Op::mul || op == Op::shl; }
bool is_variable(const Expr& expr, int id) { return expr->op == Op::variable && expr->id == id; }
bool is_wide_integer(Type type) { return is_integer(type) && size_of(type) >= 4; }

bool same(const Expr& a, const Expr& b) {
  if (a == b) return true;
  return a->op == b->op && a->type == b->type && a->id == b->id && a->bits == b->bits &&
         std::bit_cast<std::uint64_t>(a->real) == std::bit_cast<std::uint64_t>(b->real) &&
         (a->op == Op::constant || a->name == b->name) && a->runs.size() == b->runs.size() &&
         std::ranges::equal(a->args, b->args, same);
}

bool contains(const Expr& expr, const Predicate& test) {
  return test(expr) || std::ranges::any_of(expr->args, [&](const Expr& arg) { return contains(arg, test); });
}

bool contains(const Expr& expr, Op op) {
  return contains(expr, [op](const Expr& part) { return part->op == op; });
}

bool mentions(const Expr& expr, int variable) {
  return contains(expr, [variable](const Expr& part) { return is_variable(part, variable); });
}

void visit(const Expr& expr, const std::function<void(const Expr&)>& look) {
  for (const Expr& arg : expr->args) visit(arg, look);
  look(expr);
}

Expr map_args(const Expr& expr, const Rewriter& change) {
  Exprs args;
  for (const Expr& arg : expr->args) args.push_back(change(arg));
  return with_args(expr, std::move(args));
}

Expr rewrite(const Expr& expr, const Rewriter& change) {
  return change(map_args(expr, [&](const Expr& arg) { return rewrite(arg, change); }));
}

Expr substitute(const Expr& expr, int variable, const Expr& value) {
  if (is_variable(expr, variable)) return value;
  return map_args(expr, [&](const Expr& arg) { return substitute(arg, variable, value); });
}

}  // namespace safetile::detail::port::lifter
