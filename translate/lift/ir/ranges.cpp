// The part of Algebra that bounds values.
#include <algorithm>
#include <bit>

#include "translate/lift/ir/algebra.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t huge = Interval::huge;

std::int64_t limited(double value, std::int64_t exact) {
  return value >= 0x1p56 ? huge : value <= -0x1p56 ? -huge : exact;
}

std::int64_t times(std::int64_t a, std::int64_t b) {
  return limited(static_cast<double>(a) * static_cast<double>(b),
                 static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * b));
}

Interval times(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

bool is_unbounded(std::int64_t bound) { return std::abs(bound) >= huge / 2; }

Interval plus(Interval a, Interval b) {
  return {is_unbounded(a.low) || is_unbounded(b.low) ? -huge : a.low + b.low,
          is_unbounded(a.high) || is_unbounded(b.high) ? huge : a.high + b.high};
}

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return is_unbounded(a) ? a : a / b - (a % b < 0 ? 1 : 0); }

Interval range_of_type(Type type) {
  if (type == Type::boolean) return {0, 1};
  if (!is_unsigned(type)) return {};
  return {0, size_of(type) < 4 ? (1 << 8 * size_of(type)) - 1 : huge};
}

}  // namespace

Interval Algebra::range_of_atom(const Expr& expr) {
  // An unsigned value that its polynomial shows as negative has wrapped.
  const auto arg = [&](std::size_t i) {
    const Interval found = range(of(expr->args[i]));
    return is_unsigned(expr->args[i]->type) && found.low < 0 ? Interval{0, huge} : found;
  };
  const Interval any = range_of_type(expr->type);
  if (!is_integer(expr->type)) return any;
  switch (expr->op) {
    case Op::thread: return {0, axes_[expr->id].lanes - 1};
    case Op::iota: return {0, expr->bits - 1};
    case Op::block:
    case Op::global: return {0, huge};
    case Op::grid: return {1, huge};
    case Op::cast:
      return size_of(expr->args[0]->type) < size_of(expr->type) && !is_signed(expr->args[0]->type) &&
                     !is_float(expr->args[0]->type)
                 ? range_of_type(expr->args[0]->type)
                 : any;
    case Op::min: return {std::min(arg(0).low, arg(1).low), std::min(arg(0).high, arg(1).high)};
    case Op::max: return {std::max(arg(0).low, arg(1).low), std::max(arg(0).high, arg(1).high)};
    case Op::select: return {std::min(arg(1).low, arg(2).low), std::max(arg(1).high, arg(2).high)};
    case Op::bit_and:
      if (arg(0).low < 0 && arg(1).low < 0) return any;
      return {0, std::min(arg(0).low < 0 ? huge : arg(0).high, arg(1).low < 0 ? huge : arg(1).high)};
    case Op::bit_or:
    case Op::bit_xor: {
      const std::int64_t high = std::max(arg(0).high, arg(1).high);
      if (arg(0).low < 0 || arg(1).low < 0 || is_unbounded(high)) return any;
      return {0, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(high) + 1)) - 1};
    }
    case Op::shr:
      return arg(0).low < 0
                 ? any
                 : Interval{0, is_unbounded(arg(0).high) ? huge
                                                         : arg(0).high >> std::clamp<std::int64_t>(arg(1).low, 0, 62)};
    // A divisor that is a size is taken to be positive.
    case Op::div:
      if (arg(0).low < 0 || arg(1).high <= 0 || dependence(expr->args[1]).on_data) return any;
      return {0, floor_div(arg(0).high, std::max<std::int64_t>(arg(1).low, 1))};
    case Op::rem:
      if (arg(0).low < 0 || arg(1).high <= 0) return any;
      return {0, std::min(arg(0).high, arg(1).low < 0 ? huge : arg(1).high - 1)};
    default: return any;
  }
}

std::int64_t Algebra::highest(const Polynomial& polynomial, const Facts& facts, int depth) const {
  Interval sum{0, 0};
  for (const auto& [monomial, factor] : polynomial.terms) {
    Interval product{factor, factor};
    for (const int number : monomial) product = times(product, atoms_[number].range);
    sum = plus(sum, product);
  }
  std::int64_t best = sum.high;
  if (depth == 0) return best;
  // For a fact f <= 0 and positive a and b, a * p is at most a * p - b * f.
  for (const Polynomial& fact : facts) {
    for (const auto& [monomial, theirs] : fact.terms) {
      const std::int64_t ours = polynomial.coefficient(monomial);
      if (monomial.empty() || ours == 0 || (ours > 0) != (theirs > 0) || std::abs(ours) > 1 << 24 ||
          std::abs(theirs) > 1 << 24)
        continue;
      const Polynomial rest = polynomial * std::abs(theirs) - fact * std::abs(ours);
      best = std::min(best, floor_div(highest(rest, facts, depth - 1), std::abs(theirs)));
    }
  }
  return best;
}

Interval Algebra::range(const Polynomial& polynomial, const Facts& facts) const {
  return {-highest(polynomial * -1, facts, 2), highest(polynomial, facts, 2)};
}

// 4 * i + 1 - n <= 0 becomes i + 1 - ceil_div(n, 4) <= 0.
Polynomial Algebra::tightened(const Polynomial& fact) {
  const Polynomial moving = varying_part(fact);
  const std::int64_t common = moving.content();
  if (common <= 1 || moving.is_negative()) return fact;
  return moving.quotient(common) + 1 - of(ceil_div(expr(moving - fact + 1), index(common)));
}

std::optional<Facts> Algebra::facts_of(const Expr& condition) {
  if (is_number(condition, 1)) return Facts{};
  if (condition->op == Op::variable || (condition->op == Op::invert && condition->args[0]->op == Op::variable)) {
    const bool is_inverted = condition->op == Op::invert;
    const Expr value = definition(is_inverted ? condition->args[0]->id : condition->id);
    return value ? facts_of(is_inverted ? invert(value) : value) : std::nullopt;
  }
  if (condition->op == Op::both) {
    auto first = facts_of(condition->args[0]);
    const auto second = facts_of(condition->args[1]);
    if (!first || !second) return std::nullopt;
    first->insert(first->end(), second->begin(), second->end());
    return first;
  }
  if (!is_comparison(condition) || !is_wide_integer(condition->args[0]->type) || dependence(condition).on_place)
    return std::nullopt;
  const Polynomial left = of(condition->args[0]);
  const Polynomial right = of(condition->args[1]);
  const auto may_wrap = [&](const Polynomial& side) {
    return !dependence(side).is_invariant() &&
           std::ranges::any_of(side.terms, [](const auto& term) { return term.second < 0; });
  };
  if (is_unsigned(condition->args[0]->type) && (may_wrap(left) || may_wrap(right))) return std::nullopt;
  const Polynomial difference = left - right;
  switch (condition->op) {
    case Op::lt: return Facts{tightened(difference + 1)};
    case Op::le: return Facts{tightened(difference)};
    case Op::eq: return Facts{difference, difference * -1};
    default: return range(difference).low == 0 ? Facts{1 - difference} : Facts{};
  }
}

Facts Algebra::facts_of_any(const Exprs& conditions) {
  Facts all;
  for (const Expr& condition : conditions) {
    for (const Expr& part : conjuncts(condition)) {
      const Facts some = facts_of(part).value_or(Facts{});
      all.insert(all.end(), some.begin(), some.end());
    }
  }
  return all;
}

bool Algebra::is_at_most(const Expr& a, const Expr& b) {
  if (range(of(a) - of(b)).high <= 0) return true;
  const Polynomial right = of(b);
  if (const auto tiles = right.quotient(std::max<std::int64_t>(right.content(), 1)).atom()) {
    const Expr rounded = atoms_[*tiles].expr;
    if (rounded->name == "ceil_div" && is_number(rounded->args[1], right.content()) && is_at_most(a, rounded->args[0]))
      return true;
  }
  const Polynomial left = of(a);
  for (const auto& [monomial, factor] : left.terms) {
    if (monomial.size() != 1 || factor <= 0) continue;
    const Expr part = atoms_[monomial[0]].expr;
    const auto holds_with = [&, term = Polynomial::term(monomial, factor), scale = factor](const Expr& other) {
      return is_at_most(expr(left - term + of(other) * scale), b);
    };
    if (part->op == Op::min && std::ranges::any_of(part->args, holds_with)) return true;
    if (part->op == Op::max && std::ranges::all_of(part->args, holds_with)) return true;
    if (part->op == Op::parameter && parameters_[part->id].value && holds_with(parameters_[part->id].value))
      return true;
  }
  return false;
}

}  // namespace safetile::detail::port::lifter
