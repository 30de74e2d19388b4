#include "translate/lift/ir/algebra.hpp"

#include <algorithm>

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_terms = 48;

bool is_small(const Polynomial& polynomial) {
  return polynomial.terms.size() <= most_terms && polynomial.degree() <= 8;
}

// Whether an expression of 32 bits is meant to wrap, which its polynomial would not show.
bool means_to_wrap(const Expr& expr, const Polynomial& value) {
  if (size_of(expr->type) != 4 || (expr->op != Op::cast && is_signed(expr->type))) return false;
  return std::ranges::any_of(value.terms, [&](const auto& term) {
    const auto& [monomial, factor] = term;
    if (expr->op == Op::cast) return size_of(expr->args[0]->type) == 8 && !monomial.empty() && scrambles(factor);
    return factor > largest_size || factor < -largest_size;
  });
}

// Whether it may well have its top bit set, which sizes and indices have not.
bool may_be_hash(const Atom& atom) {
  constexpr std::array ops{Op::variable, Op::negate, Op::invert,  Op::add, Op::sub,
                           Op::mul,      Op::bit_or, Op::bit_xor, Op::shl};
  return is_unsigned(atom.expr->type) && atom.range.high > INT32_MAX && !atom.varies.on_data &&
         std::ranges::count(ops, atom.expr->op) != 0;
}

}  // namespace

Dependence& Dependence::operator|=(const Dependence& other) {
  on_block |= other.on_block;
  on_lane |= other.on_lane;
  on_turn |= other.on_turn;
  on_data |= other.on_data;
  on_place |= other.on_place;
  return *this;
}

Algebra::Algebra(const Kernel& kernel, Counters counters)
    : axes_(kernel.axes),
      parameters_(kernel.parameters),
      is_tiled_(kernel.is_tiled),
      counters_are_(counters),
      written_(written_buffers(kernel.body)) {
  const std::set<int> assigned = assigned_variables(kernel.body);
  // The second pass carries what a loop's last statements assign round to its first.
  for (int pass = 0; pass < 2; ++pass) {
    visit_statements(kernel.body, [&](const Statement& statement) {
      if (!statement.sets_variable() && statement.kind != Kind::counted) return;
      Dependence found = dependences_[statement.id];
      // Where a loop ends does not change its counter's values.
      for (std::size_t i = 0; i < statement.args.size(); i += 2) found |= dependence(statement.args[i]);
      if (statement.kind == Kind::counted) counters_[statement.id] = {statement.args, statement.values};
      const bool is_assigned = assigned.contains(statement.id);
      found.on_turn |= is_assigned || found.on_place || statement.kind == Kind::counted;
      found.on_place = is_assigned;
      dependences_[statement.id] = found;
      if (statement.kind == Kind::let && !is_assigned) definitions_[statement.id] = statement.args[0];
    });
  }
}

Dependence Algebra::dependence(const Expr& expr) {
  Dependence found;
  for (const Expr& arg : expr->args) found |= dependence(arg);
  if (expr->op == Op::variable) return dependences_[expr->id];
  found.on_block |= expr->op == Op::block || expr->op == Op::global;
  found.on_lane |= expr->op == Op::thread || expr->op == Op::global || expr->op == Op::iota || is_lane_exchange(expr);
  found.on_data |= is_access(expr);
  found.on_place |= is_lane_exchange(expr) || (is_access(expr) && written_.contains(expr->id));
  return found;
}

Dependence Algebra::dependence(const Polynomial& polynomial) const {
  Dependence found;
  for (const auto& [monomial, factor] : polynomial.terms) {
    for (const int number : monomial) found |= atoms_[number].varies;
  }
  return found;
}

Polynomial Algebra::varying_part(const Polynomial& polynomial) const {
  Polynomial part = polynomial;
  std::erase_if(part.terms, [&](const auto& term) { return dependence(Polynomial::term(term.first)).is_invariant(); });
  return part;
}

Expr Algebra::definition(int variable) const {
  const auto found = definitions_.find(variable);
  return found == definitions_.end() ? nullptr : found->second;
}

Expr Algebra::closed(const Expr& expr) {
  if (expr->op != Op::variable) return map_args(expr, [&](const Expr& arg) { return closed(arg); });
  if (!closed_.contains(expr->id)) closed_[expr->id] = definition(expr->id) ? closed(definition(expr->id)) : expr;
  return closed_.at(expr->id);
}

int Algebra::atom_for(const Expr& expr) {
  const Dependence varies = dependence(expr);
  const Expr own = varies.is_invariant() ? closed(expr) : expr;
  for (int number = 0; number < std::ssize(atoms_); ++number) {
    if (same(atoms_[number].expr, own)) return number;
  }
  Atom made{own, varies, range_of_atom(own)};
  if (own->op == Op::block && axes_[own->id].programs) made.below = of(axes_[own->id].programs);
  if (own->op == Op::global && axes_[own->id].count) made.below = of(axes_[own->id].count);
  if (own->op == Op::rem) {
    made.dividend = of(own->args[0]);
    made.divisor = of(own->args[1]);
    if (dependence(*made.divisor).is_invariant()) made.below = made.divisor;
  }
  atoms_.push_back(std::move(made));
  return static_cast<int>(atoms_.size()) - 1;
}

Polynomial Algebra::of_counter(const Expr& variable, const Counter& counter) {
  const auto bounded = [&](const Expr& expr, Interval interval) {
    Dependence varies = dependence(expr);
    if (expr != variable) varies = {.on_turn = true};
    atoms_.push_back({expr, varies, interval});
    return static_cast<int>(atoms_.size()) - 1;
  };
  if (!counter.values.empty())
    return Polynomial::term({bounded(variable, {std::ranges::min(counter.values), std::ranges::max(counter.values)})});
  const Polynomial begin = of(counter.bounds[0]);
  const Polynomial end = of(counter.bounds[1]);
  const Polynomial step = of(counter.bounds[2]);
  const auto known = step.constant();
  if (counter.bounds[2]->op == Op::negate || known.value_or(1) < 0)
    return Polynomial::term({bounded(variable, {range(end).low + 1, range(begin).high})});
  if (dependence(begin).on_place || dependence(step).on_place) return Polynomial::term({atom_for(variable)});
  // Any other counter is its start, which may hold the block's part of an index, plus its turns.
  if (counters_are_ == Counters::opaque ||
      (known == 1 && (!dependence(begin).on_block || dependence(end).is_invariant()) && range(begin).low >= 0))
    return Polynomial::term({bounded(variable, {range(begin).low, range(end).high - 1})});
  const Expr distance = variable - counter.bounds[0];
  const std::int64_t span = range(end - begin).high;
  const int turn =
      bounded(distance / counter.bounds[2],
              {0, span >= Interval::huge ? span : (span - 1) / std::max<std::int64_t>(known.value_or(1), 1)});

  if (known) strides_[turn] = {*known, distance};
  return begin + step * Polynomial::term({turn});
}

Polynomial Algebra::of_variable(const Expr& variable) {
  if (const auto found = polynomials_.find(variable->id); found != polynomials_.end()) return found->second;
  Polynomial result;
  if (const auto counter = counters_.find(variable->id); counter != counters_.end()) {
    result = of_counter(variable, counter->second);
  } else if (const Expr value = definition(variable->id)) {
    result = of(value);
    const bool is_opaque = result.atom() && atoms_[*result.atom()].varies.on_data;
    if (is_opaque || dependence(result).on_place) {
      const Interval known = range(result);
      result = Polynomial::term({atom_for(variable)});
      atoms_[*result.atom()].range = known;
    }
  } else {
    result = Polynomial::term({atom_for(variable)});
  }
  return polynomials_[variable->id] = result;
}

bool Algebra::is_transparent(int variable) {
  const Expr value = definition(variable);
  return value && is_wide_integer(value->type) && of(value) == of(leaf(Op::variable, variable, value->type));
}

// With x = q * m + r and neither negative, x / m is q + r / m, and x % m is r % m.
Polynomial Algebra::of_division(const Expr& division) {
  const Polynomial dividend = of(division->args[0]);
  const Polynomial divisor = of(division->args[1]);
  // An unsigned dividend may have wrapped, which its polynomial does not show.
  if (dependence(division).on_place ||
      (is_unsigned(division->type) && (range(dividend).low < 0 || dividend.content() > 4096)))
    return Polynomial::term({atom_for(division)});
  const bool is_remainder = division->op == Op::rem;
  Polynomial whole = dividend.quotient(divisor);
  if (divisor.constant().value_or(1) <= 0) whole = 0;
  Polynomial rest = dividend - whole * divisor;
  if (rest != 0 && (range(whole).low < 0 || range(rest).low < 0)) {
    whole = 0;
    rest = dividend;
  }
  const bool is_below = rest == 0 || (range(rest).low >= 0 && (range(rest - divisor).high < 0 ||
                                                               (rest.atom() && atoms_[*rest.atom()].below == divisor)));
  if (is_below) return is_remainder ? rest : whole;
  const Polynomial part = Polynomial::term({atom_for(make(division->op, {expr(rest), expr(divisor)}))});
  return is_remainder ? part : whole + part;
}

// x / m * m + x % m is x.
Polynomial Algebra::recombined(Polynomial sum) {
  for (const auto& [monomial, factor] : sum.terms) {
    for (const int number : monomial) {
      const Atom& remainder = atoms_[number];
      if (!remainder.dividend || remainder.varies.on_place) continue;
      const Polynomial parts =
          of(make(Op::div, remainder.expr->args)) * *remainder.divisor + Polynomial::term({number});
      const Polynomial scale = Polynomial::term(monomial, factor).slope(number);
      const Polynomial joined = sum + scale * (*remainder.dividend - parts);
      const Polynomial expected = scale * parts;
      if (std::ranges::all_of(expected.terms,
                              [&](const auto& term) { return sum.coefficient(term.first) == term.second; }) &&
          !joined.mentions(number) && parts.terms.size() > 1)
        return recombined(joined);
    }
  }
  return sum;
}

Polynomial Algebra::of(const Expr& expr) {
  if (const auto known = as_integer(expr)) return *known;
  const auto arg = [&](int i) { return of(expr->args[i]); };
  std::optional<Polynomial> result;
  if (is_wide_integer(expr->type)) {
    switch (expr->op) {
      case Op::variable: return of_variable(expr);
      case Op::add: result = recombined(arg(0) + arg(1)); break;
      case Op::sub: result = recombined(arg(0) - arg(1)); break;
      case Op::mul: result = arg(0) * arg(1); break;
      case Op::negate: result = arg(0) * -1; break;
      case Op::div:
      case Op::rem: return of_division(expr);
      case Op::cast:
        if (!is_wide_integer(expr->args[0]->type) || expr->name == wrapping_cast) break;
        result = arg(0);
        if (is_signed(expr->type) && size_of(expr->type) <= size_of(expr->args[0]->type) &&
            std::ranges::any_of(result->terms, [&](const auto& term) {
          return std::ranges::any_of(term.first, [&](int number) { return may_be_hash(atoms_[number]); });
        }))
          return Polynomial::term({atom_for(expr)});
        // Such as `threadIdx.x - 1`, which wraps in thread 0.
        if (const std::int64_t low = range(*result).low;
            expr->type == Type::u32 && low < 0 && low > -Interval::huge / 2 && !is_invariant(expr))
          result.reset();
        break;
      case Op::shl:
        if (const auto count = as_integer(expr->args[1]); count >= 0 && count < 31) result = arg(0) * (1 << *count);
        break;
      case Op::global:
        if (is_tiled_) return of(leaf(Op::block, expr->id)) * axes_[expr->id].lanes + of(leaf(Op::thread, expr->id));
        break;
      case Op::thread:
        if (axes_[expr->id].lanes == 1) return 0;
        break;
      default: break;
    }
  }
  if (result && means_to_wrap(expr, *result)) result.reset();
  return result && is_small(*result) ? *result : Polynomial::term({atom_for(expr)});
}

Expr Algebra::expr(const Polynomial& polynomial) {
  std::vector<std::pair<Monomial, std::int64_t>> terms(polynomial.terms.begin(), polynomial.terms.end());
  // As people write them: the large parts first, and what is subtracted last.
  std::ranges::sort(terms, {}, [](const auto& term) {
    return std::tuple(term.second < 0, term.first.empty(), -std::ssize(term.first), -std::abs(term.second), term.first);
  });
  Expr sum = index(0);
  for (auto [monomial, factor] : terms) {
    Expr product = index(1);
    std::ranges::sort(monomial, {},
                      [&](int number) { return std::pair(atoms_[number].varies.is_invariant(), number); });
    for (const int number : monomial) {
      const auto stride = strides_.find(number);
      const bool is_strided = stride != strides_.end() && factor % stride->second.first == 0;
      if (is_strided) factor /= stride->second.first;
      product = product * cast(Type::i64, is_strided ? stride->second.second : atoms_[number].expr);
    }
    sum = factor < 0 ? sum - product * index(-factor) : sum + product * index(factor);
  }
  return sum;
}

}  // namespace safetile::detail::port::lifter
