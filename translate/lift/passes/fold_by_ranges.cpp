#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {

void fold_by_ranges(Kernel& kernel) {
  Algebra algebra(kernel);
  // Only signed arithmetic is sure not to have wrapped.
  const auto is_plain = [&](const Expr& expr) {
    return expr->type == Type::i64 && !algebra.dependence(expr).on_place && !algebra.dependence(expr).on_data &&
           !contains(expr, [](const Expr& part) { return part->type != Type::i64 && part->op != Op::parameter; });
  };
  rewrite(kernel.body, [&](const Expr& expr) {
    if (expr->args.size() != 2 || !is_plain(expr->args[0]) || !is_plain(expr->args[1])) return expr;
    if (expr->op == Op::lt || expr->op == Op::le) {
      const Interval gap =
          algebra.range(algebra.of(expr->args[1]) - algebra.of(expr->args[0]) - (expr->op == Op::lt ? 1 : 0));
      return gap.low >= 0 ? truth(true) : gap.high < 0 ? truth(false) : expr;
    }
    if (expr->op != Op::sub && expr->op != Op::div && expr->op != Op::rem) return expr;
    const Polynomial value = algebra.of(expr);
    const bool is_leaf = value.constant() || (value.atom() && algebra.atom(*value.atom()).expr->args.empty());
    return is_leaf ? algebra.expr(value) : expr;
  });
}

}  // namespace safetile::detail::port::lifter
