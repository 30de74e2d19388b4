#include <algorithm>
#include <bit>

#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

bool has_block_barrier(Statements block) {
  bool found = false;
  visit_statements(block,
                   [&](const Statement& statement) { found |= statement.kind == Kind::barrier && statement.id != 1; });
  return found;
}

// A retry of compare-and-swap expects what it last read. A lock or a flag expects a fixed value.
bool may_wait(const Kernel& kernel, const Statement& loop) {
  const Statements whole(&loop, 1);
  const bool changes_memory = contains(whole, Op::store);
  return contains(whole, [&](const Expr& expr) {
    if (expr->op == Op::load)
      return kernel.buffers[expr->id].is_volatile && !changes_memory && !contains(whole, Op::atomic);
    if (expr->op != Op::atomic) return false;
    if (expr->name == "compare_exchange")
      return expr->args.back()->op == Op::constant && assigned_variables(loop.body).size() <= 1;
    return expr->args[data_arg]->op == Op::constant && (expr->name == "exchange" || is_number(expr->args[data_arg], 0));
  });
}

}  // namespace

void check_lockstep(Kernel& kernel) {
  const Shapes shapes(kernel);
  visit_statements(kernel.body, [&](const Statement& statement) {
    if (has_block_barrier(statement.body) && has_block_barrier(statement.otherwise) && shapes.diverges(statement)) {
      throw Refusal{statement.place, "__syncthreads on both sides of a branch that divides the block",
                    "move the barriers out of the branch, so that every thread reaches the same ones"};
    }
    if (statement.kind == Kind::repeat && may_wait(kernel, statement))
      throw Refusal{statement.place, "a loop that waits for another thread",
                    "use an atomic update, or a second launch: no program may wait for another"};
  });
  rewrite(kernel.body, [&](const Expr& expr) {
    if (expr->op != Op::warp || expr->args.size() != 3) return expr;
    const std::int64_t width = as_integer(expr->args[2]).value_or(0);
    if (width < 1 || width > 32 || !std::has_single_bit(static_cast<unsigned>(width)))
      throw Refusal{expr->place, "a shuffle whose width is not a constant power of two",
                    "make the width a template parameter"};
    Node fixed = *expr;
    fixed.args.pop_back();
    fixed.bits = width;
    return make(std::move(fixed));
  });
}

}  // namespace safetile::detail::port::lifter
