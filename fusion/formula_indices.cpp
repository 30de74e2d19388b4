// Indices are kept as sums of atoms, so that cutting one into digits and joining them gives the same formula again.
#include <algorithm>
#include <numeric>

#include "fusion/formula.hpp"

namespace safetile::detail::fusion {
namespace {

std::int64_t wrapped_sum(std::int64_t sum, std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<Bits>(sum) + static_cast<Bits>(a) * static_cast<Bits>(b));
}

bool is_natural(Expr index) { return is_tame(index) && index->range.min >= 0; }

/// The divisor of a quotient or remainder that has been simplified as one; else 0.
std::int64_t divisor_of(Expr atom, Opcode code) {
  const bool is_plain = atom->is(code) && atom->args[1]->kind == Kind::constant && is_natural(atom->args[0]);
  return is_plain ? std::max<std::int64_t>(atom->args[1]->number, 0) : 0;
}

/// The factors of `divisor` that some term shares, the largest first.
std::vector<std::int64_t> shared_factors(const Linear& index, std::int64_t divisor) {
  std::vector<std::int64_t> factors;
  for (const auto& [atom, factor] : index.terms) factors.push_back(std::gcd(factor, divisor));
  std::erase(factors, 1);
  std::ranges::sort(factors, std::greater());
  return factors;
}

}  // namespace

bool is_tame(Expr index) {
  constexpr ir::Wide limit = ir::Wide{1} << 60;
  return index->range.is_within({-limit, limit});
}

Linear Linear::of(Expr index) {
  if (index->kind == Kind::constant) return {index->number};
  if (index->kind != Kind::sum) return {0, {{index, 1}}};
  Linear linear{index->number};
  for (std::size_t i = 0; i < index->args.size(); ++i) linear.terms[index->args[i]] = index->factors[i];
  return linear;
}

Linear& Linear::add(const Linear& other, std::int64_t factor) {
  constant = wrapped_sum(constant, other.constant, factor);
  for (const auto& [atom, own] : other.terms) {
    terms[atom] = wrapped_sum(terms[atom], own, factor);
    if (terms[atom] == 0) terms.erase(atom);
  }
  return *this;
}

// x / n * n + x % n is x.
bool Formulas::recombine(Linear& linear) {
  for (const auto& [atom, factor] : linear.terms) {
    const std::int64_t divisor = divisor_of(atom, Opcode::rem);
    if (divisor == 0 || linear.terms.size() == 1) continue;
    const Linear parts = Linear::of(atom).add(Linear::of(quotient(atom->args[0], divisor)), divisor);
    Linear rest = linear;
    rest.add(parts, -factor);
    if (rest.terms.size() + parts.terms.size() != linear.terms.size()) continue;
    rest.add(Linear::of(atom->args[0]), factor);
    linear = std::move(rest);
    return true;
  }
  return false;
}

Expr Formulas::sum(Linear linear) {
  while (recombine(linear)) {
  }
  if (linear.terms.empty()) return index(linear.constant);
  Node node{.kind = Kind::sum, .dtype = DType::i64, .number = linear.constant};
  for (const auto& [atom, factor] : linear.terms) {
    node.args.push_back(atom);
    node.factors.push_back(factor);
  }
  const bool is_atom = linear.constant == 0 && node.factors == std::vector<std::int64_t>{1};
  return is_atom ? node.args[0] : intern(std::move(node));
}

Linear Formulas::take_multiples(Linear& rest, std::int64_t divisor) {
  Linear whole;
  for (const auto& [atom, factor] : rest.terms) {
    if (factor % divisor == 0) whole.terms[atom] = factor / divisor;
  }
  rest.add(whole, -divisor);
  const auto least = static_cast<std::int64_t>(sum(rest)->range.min);
  whole.constant = least / divisor - (least % divisor < 0 ? 1 : 0);
  rest.constant -= whole.constant * divisor;
  return whole;
}

Expr Formulas::quotient(Expr index, std::int64_t divisor) {
  const auto plain = [&](Expr dividend) {
    return intern({Kind::operation, DType::i64, Opcode::div, 0, {dividend, this->index(divisor)}});
  };
  if (divisor == 1) return index;
  if (!is_natural(index)) return plain(index);
  Linear rest = Linear::of(index);
  Linear whole = take_multiples(rest, divisor);
  const Expr part = sum(rest);
  const auto plus = [&](Expr more) { return sum(whole.add(Linear::of(more))); };
  if (part->is_below(divisor)) return sum(whole);
  for (const std::int64_t factor : shared_factors(rest, divisor)) {
    Linear low = rest;
    const Linear high = take_multiples(low, factor);
    if (sum(low)->is_below(factor)) return plus(quotient(sum(high), divisor / factor));
  }
  if (const std::int64_t inner = divisor_of(part, Opcode::div)) return plus(quotient(part->args[0], inner * divisor));
  if (const std::int64_t inner = divisor_of(part, Opcode::rem); inner != 0 && inner % divisor == 0)
    return plus(remainder(quotient(part->args[0], divisor), inner / divisor));
  return plus(plain(part));
}

Expr Formulas::remainder(Expr index, std::int64_t divisor) {
  const auto plain = [&](Expr dividend) {
    return intern({Kind::operation, DType::i64, Opcode::rem, 0, {dividend, this->index(divisor)}});
  };
  if (divisor == 1) return this->index(0);
  if (!is_natural(index)) return plain(index);
  Linear rest = Linear::of(index);
  take_multiples(rest, divisor);
  const Expr part = sum(rest);
  if (part->is_below(divisor)) return part;
  for (const std::int64_t factor : shared_factors(rest, divisor)) {
    Linear low = rest;
    const Linear high = take_multiples(low, factor);
    if (sum(low)->is_below(factor)) return sum(low.add(Linear::of(remainder(sum(high), divisor / factor)), factor));
  }
  if (const std::int64_t inner = divisor_of(part, Opcode::rem); inner != 0 && inner % divisor == 0)
    return remainder(part->args[0], divisor);
  return plain(part);
}

Expr Formulas::is_negative(Expr index) {
  if (index->range.max < 0 || index->range.min >= 0) return truth(index->range.max < 0);
  for (const auto& [atom, factor] : Linear::of(index).terms) {
    if (!atom->is(factor > 0 ? Opcode::max : Opcode::min) || !std::ranges::all_of(atom->args, is_tame)) continue;
    const auto with = [&, extreme = atom, times = factor](Expr choice) {
      return less(sum(Linear::of(index).add(Linear::of(extreme), -times).add(Linear::of(choice), times)),
                  this->index(0));
    };
    const Expr first = with(atom->args[0]);
    return both(first, with(atom->args[1]));
  }
  return intern({Kind::operation, DType::boolean, Opcode::lt, 0, {index, this->index(0)}});
}

Expr Formulas::simplify_index(Opcode code, const Exprs& args) {
  const Expr a = args.front();
  const Expr b = args.back();
  const bool has_divisor = b->kind == Kind::constant && b->number > 0;
  const bool compares = is_tame(a) && is_tame(b);
  switch (code) {
    case Opcode::neg: return sum(Linear().add(Linear::of(a), -1));
    case Opcode::add: return sum(Linear::of(a).add(Linear::of(b)));
    case Opcode::sub: return sum(Linear::of(a).add(Linear::of(b), -1));
    case Opcode::mul:
      if (a->kind == Kind::constant) return mul(b, a);
      return b->kind == Kind::constant ? sum(Linear().add(Linear::of(a), b->number)) : nullptr;
    case Opcode::div: return has_divisor ? quotient(a, b->number) : nullptr;
    case Opcode::rem: return has_divisor ? remainder(a, b->number) : nullptr;
    case Opcode::lt: return compares && is_tame(sub(a, b)) ? is_negative(sub(a, b)) : nullptr;
    case Opcode::le: return compares ? less(a, add(b, index(1))) : nullptr;
    case Opcode::min:
    case Opcode::max: {
      const ir::Interval difference = sub(a, b)->range;
      if (!compares || (difference.min < 0 && difference.max > 0)) return nullptr;
      return (difference.max <= 0) == (code == Opcode::min) ? a : b;
    }
    default: return nullptr;
  }
}

}  // namespace safetile::detail::fusion
