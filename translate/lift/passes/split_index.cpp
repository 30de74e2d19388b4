#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/grid.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_axes = 6;

bool is_division(const Expr& expr) {
  return (expr->op == Op::div || expr->op == Op::rem) && is_wide_integer(expr->type);
}

// The index that `division` divides by an invariant, or null.
Expr divided_index(Algebra& algebra, const Expr& division) {
  if (!is_division(division) || !algebra.is_invariant(division->args[1])) return nullptr;
  const auto atom = algebra.of(division->args[0]).atom();
  const Expr found = atom ? algebra.atom(*atom).expr : nullptr;
  return found && (found->op == Op::global || found->op == Op::block) ? found : nullptr;
}

// How many whole digits of `radix` there are in `total`, which the launch must make true.
Expr whole_digits(Kernel& kernel, Algebra& algebra, const Expr& total, const Expr& radix) {
  const auto digits_in = [&](const Expr& value) {
    const Polynomial quotient = algebra.of(value).quotient(algebra.of(radix));
    return quotient * algebra.of(radix) == algebra.of(value) ? algebra.expr(quotient) : nullptr;
  };
  if (const Expr digits = digits_in(total)) return digits;
  if (const Expr digits = total->op == Op::min ? digits_in(total->args[0]) : nullptr) {
    kernel.require(make(Op::le, total->args), "the grid must cover all the elements");
    return digits;
  }
  kernel.require(make(Op::eq, {make(Op::rem, {total, radix}), index(0)}),
                 "the launch must cover a whole number of rows");
  return total / radix;
}

// `i & (n - 1)` in an index that is written is `i % n`, if n is a power of two.
void unmask_remainders(Kernel& kernel) {
  Algebra algebra(kernel);
  std::set<Polynomial> radices;
  visit(kernel.body, [&](const Expr& store) {
    if (store->op != Op::store || kernel.buffers[store->id].space != Space::global) return;
    for (const auto& [monomial, factor] : algebra.of(store->args[index_arg]).terms) {
      const Expr part = monomial.empty() ? store : algebra.atom(monomial.back()).expr;
      if (part->op == Op::bit_and && algebra.is_invariant(part->args[1]) &&
          algebra.of(part->args[1]).constant_term() == -1)
        radices.insert(algebra.of(part->args[1]) + 1);
    }
  });
  rewrite(kernel.body, [&](const Expr& expr) {
    if (expr->op != Op::bit_and || !radices.contains(algebra.of(expr->args[1]) + 1)) return expr;
    const Expr radix = algebra.expr(algebra.of(expr->args[1]) + 1);
    Expr remainder = make(Op::rem, {expr->args[0], cast(expr->type, radix)});
    if (!divided_index(algebra, remainder)) return expr;
    kernel.require(
        both(make(Op::lt, {index(0), radix}), make(Op::eq, {make(Op::bit_and, {radix, radix - index(1)}), index(0)})),
        "a size that masks an index must be a power of two");
    return remainder;
  });
}

}  // namespace

bool split_index(Kernel& kernel) {
  unmask_remainders(kernel);
  if (static_cast<std::size_t>(
          std::ranges::count_if(kernel.axes, [](const Axis& axis) { return axis.programs != nullptr; })) == most_axes)
    return false;
  {
    // An earlier split leaves (q * m + r) / n, which is simpler in terms of r.
    Algebra algebra(kernel);
    rewrite(kernel.body, [&](const Expr& expr) {
      const bool is_index = is_division(expr) && !algebra.dependence(expr).on_data &&
                            !algebra.dependence(expr).on_place && algebra.dependence(expr).on_block;
      return is_index && kernel.axes.size() > 3 ? cast(expr->type, algebra.expr(algebra.of(expr))) : expr;
    });
  }
  Algebra algebra(kernel);
  Expr chosen;
  const auto size = [&](const Expr& division) {
    const Polynomial radix = algebra.of(division->args[1]);
    return std::pair(radix.degree(), radix.content());
  };
  visit(kernel.body, [&](const Expr& expr) {
    if (divided_index(algebra, expr) && (!chosen || size(expr) > size(chosen))) chosen = expr;
  });
  if (!chosen) return false;

  const Expr inner = divided_index(algebra, chosen);
  const Polynomial divisor = algebra.of(chosen->args[1]);
  const Expr radix = algebra.expr(divisor);
  const Expr outer = leaf(inner->op, static_cast<int>(kernel.axes.size()));
  Axis& old = kernel.axes[inner->id];
  Expr& total = inner->op == Op::global ? old.count : old.programs;
  const Expr digits = whole_digits(kernel, algebra, std::exchange(total, radix), radix);
  old.index_name.clear();
  kernel.axes.push_back(
      {"digit_" + std::to_string(kernel.axes.size() - 2), 1, digits, inner->op == Op::global ? digits : nullptr});

  const Rewriter split = [&](const Expr& expr) {
    if (same(expr, inner)) return outer * radix + inner;
    const Expr divided = divided_index(algebra, expr);
    if (divided && same(divided, inner) && algebra.of(expr->args[1]) == divisor)
      return cast(expr->type, expr->op == Op::div ? outer : inner);
    return map_args(expr, split);
  };
  map_roots(kernel.body, split);
  return true;
}

}  // namespace safetile::detail::port::lifter
