#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {

void require_unsigned_sizes(Kernel& kernel) {
  Algebra algebra(kernel);
  visit(kernel.body, [&](const Expr& test) {
    if (!is_comparison(test) || !is_unsigned(test->args[0]->type) || algebra.dependence(test).on_data) return;
    for (const int side : {0, 1}) {
      if (!algebra.is_invariant(test->args[side]) || algebra.is_invariant(test->args[1 - side])) continue;
      const Polynomial size = algebra.of(test->args[side]);
      if (!size.constant() && algebra.range(size).low < 0)
        kernel.require(make(Op::le, {index(0), algebra.expr(size)}),
                       "a size that is compared as unsigned must not be negative");
    }
  });
}

}  // namespace safetile::detail::port::lifter
