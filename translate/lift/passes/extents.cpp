#include "translate/lift/passes/extents.hpp"

#include <algorithm>

namespace safetile::detail::port::lifter {
namespace {

// The positive c for which c * part lies within `whole`; else 0.
std::int64_t times_within(const Polynomial& whole, const Polynomial& part) {
  if (std::ranges::none_of(part.terms, [](const auto& term) { return term.second > 0; })) return 0;
  const auto& [lead, factor] = *part.terms.begin();
  const std::int64_t ratio = whole.coefficient(lead) / factor;
  const auto matches = [&](const auto& term) { return whole.coefficient(term.first) == ratio * term.second; };
  return ratio > 0 && std::ranges::all_of(part.terms, matches) ? ratio : 0;
}

class Bounder {
 public:
  Bounder(Algebra& algebra, Facts facts) : algebra_(algebra), facts_(std::move(facts)) {}

  Reach reach;

  void bound(const Polynomial& value, int depth) {
    const Polynomial moving = algebra_.varying_part(value);
    if (moving == 0) {
      reach.bounds.push_back(algebra_.expr(value + 1));
      // Row 0, under the condition 0 < rows.
      for (const Polynomial& fact : facts_) {
        const Polynomial other = value - fact + 1;
        if (depth == 0 && other.atom() && algebra_.varying_part(other) == 0)
          reach.bounds.push_back(algebra_.expr(other));
      }
      return;
    }
    if (depth > 6) return;
    std::size_t widest = 0;
    for (const Polynomial& fact : facts_) {
      const Polynomial part = algebra_.varying_part(fact);
      if (times_within(moving, part) != 0) widest = std::max(widest, part.terms.size());
    }
    for (const Polynomial& fact : facts_) {
      const Polynomial part = algebra_.varying_part(fact);
      if (part.terms.size() == widest && times_within(moving, part) != 0)
        bound(value - fact * times_within(moving, part), depth + 1);
    }
    if (widest != 0) return;
    const auto& [monomial, factor] = *moving.terms.begin();
    if (const auto most = highest(monomial, factor))
      bound(value - Polynomial::term(monomial, factor) + *most, depth + 1);
  }

 private:
  std::optional<Polynomial> highest(const Monomial& monomial, std::int64_t factor) {
    const Polynomial term = Polynomial::term(monomial, factor);
    const Atom& atom = algebra_.atom(monomial[0]);
    reach.is_reached &=
        monomial.size() == 1 && !atom.varies.on_data && (atom.expr->op == Op::block || !atom.varies.on_block);
    if (const std::int64_t high = algebra_.range(term).high; high < Interval::huge / 2) return high;
    if (monomial.size() != 1 || factor < 0) return std::nullopt;
    if (atom.below) return (*atom.below - 1) * factor;
    reach.is_reached = false;
    for (const Polynomial& fact : facts_) {
      if (fact.coefficient(monomial) == 1) return term - fact * factor;
    }
    return std::nullopt;
  }

  Algebra& algebra_;
  Facts facts_;
};

// Whether a guard leaves the far end of a coordinate to its bounds.
bool is_plain(Algebra& algebra, const Polynomial& coordinate, const Expr& guard) {
  const auto facts = algebra.facts_of(guard);
  if (!facts || algebra.is_invariant(guard) || algebra.dependence(guard).on_data) return false;
  return std::ranges::all_of(*facts, [&](const Polynomial& fact) {
    const Polynomial part = algebra.varying_part(fact);
    if (times_within(coordinate, part) != 0) return true;
    return std::ranges::none_of(part.terms, [&](const auto& term) {
      const bool hides_block = std::ranges::any_of(term.first, [&](int number) {
        return algebra.atom(number).varies.on_block &&
               (algebra.atom(number).expr->op != Op::block || term.first.size() > 1);
      });
      return hides_block ||
             (coordinate.coefficient(term.first) != 0 && (term.second > 0 || (fact - part).degree() > 0));
    });
  });
}

}  // namespace

Reach reach_of(Algebra& algebra, const Polynomial& coordinate, const Site& site) {
  const Facts facts = algebra.facts_of_any(site.guards);
  Bounder bounder(algebra, facts);
  bounder.bound(coordinate, 0);
  Reach reach = bounder.reach;
  reach.is_reached &=
      !reach.bounds.empty() && algebra.range(coordinate, facts).low >= 0 &&
      std::ranges::all_of(site.guards, [&](const Expr& guard) { return is_plain(algebra, coordinate, guard); });
  return reach;
}

Expr extreme(Algebra& algebra, Op op, const Exprs& values) {
  const auto outdoes = [&](const Expr& a, const Expr& b) {
    return same(a, b) || (op == Op::min ? algebra.is_at_most(a, b) : algebra.is_at_most(b, a));
  };
  Exprs kept;
  for (const Expr& value : values) {
    if (std::ranges::any_of(kept, [&](const Expr& other) { return outdoes(other, value); })) continue;
    std::erase_if(kept, [&](const Expr& other) { return outdoes(value, other); });
    kept.push_back(value);
  }
  Expr result = kept.at(0);
  for (std::size_t i = 1; i < kept.size(); ++i) result = make(op, {result, kept[i]});
  return result;
}

}  // namespace safetile::detail::port::lifter
