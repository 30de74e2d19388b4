#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/filled_arrays.hpp"
#include "translate/lift/passes/grid.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

class Unstrider {
 public:
  Unstrider(Kernel& kernel, int axis) : kernel_(kernel), axis_(axis), algebra_(kernel) {}

  bool run() {
    if (!collect(kernel_.body) || loops_.empty()) return false;
    // Nothing else may tell blocks apart, since their numbers change.
    Kernel rest = kernel_;
    replace_all(rest.body, [&](Statement statement, Block& result) {
      if (statement.kind == Kind::counted && loops_.contains(statement.id))
        statement.args = {index(0), statement.args[1], index(1)};
      result.push_back(std::move(statement));
    });
    remove_dead_code(rest);
    if (uses(rest.body, Op::block, axis_) || uses(rest.body, Op::grid, axis_)) return false;

    Expr most = loops_.begin()->second;
    for (const auto& [counter, turns] : loops_) most = make(Op::max, {most, turns});
    replace_all(kernel_.body, [&](Statement statement, Block& result) {
      if (statement.kind != Kind::counted || !loops_.contains(statement.id))
        return result.push_back(std::move(statement));
      const Expr counter = kernel_.variable(statement.id);
      kernel_.variables[statement.id].is_temporary = statement.args[0]->op != Op::block;
      result.push_back(let(counter, statement.args[0]));
      const bool is_longest = same(most, loops_.at(statement.id));
      result.push_back(
          branch(is_longest ? truth(true) : make(Op::lt, {counter, statement.args[1]}), std::move(statement.body)));
    });
    kernel_.axes[axis_].programs = most;
    return true;
  }

 private:
  // How many turns all blocks take together, if this is such a loop.
  Expr turns_of(const Statement& loop) {
    if (loop.kind != Kind::counted || !loop.values.empty() || !algebra_.is_invariant(loop.args[1])) return nullptr;
    const Polynomial begin = algebra_.of(loop.args[0]);
    const Polynomial block = algebra_.of(leaf(Op::block, axis_));
    const Polynomial width = begin.slope(*block.atom());
    const Polynomial start = begin - width * block;
    if (!(width.constant() > 0) || !algebra_.dependence(start).is_invariant()) return nullptr;
    if (algebra_.of(loop.args[2]) != width * algebra_.of(kernel_.axes[axis_].programs)) return nullptr;
    return ceil_div(algebra_.expr(algebra_.of(loop.args[1]) - start), algebra_.expr(width));
  }

  bool carries_state(const Statement& loop) const {
    if (!std::ranges::includes(declared_variables(loop.body), assigned_variables(loop.body))) return true;
    return std::ranges::any_of(written_buffers(loop.body), [&](int buffer) {
      const Space space = kernel_.buffers[buffer].space;
      if (space == Space::global) return false;
      int outside = 0;
      visit(kernel_.body, [&](const Expr& expr) { outside += is_access(expr) && expr->id == buffer ? 1 : 0; });
      visit(loop.body, [&](const Expr& expr) { outside -= is_access(expr) && expr->id == buffer ? 1 : 0; });
      bool is_declared = false;
      visit_statements(
          loop.body, [&](const Statement& inner) { is_declared |= inner.kind == Kind::declare && inner.id == buffer; });
      return outside > 0 || (space == Space::local ? !is_declared : !is_filled_before_use(kernel_, loop.body, buffer));
    });
  }

  bool collect(const Block& block) {
    return std::ranges::all_of(block, [&](const Statement& statement) {
      if (const Expr turns = turns_of(statement)) {
        loops_[statement.id] = turns;
        return !carries_state(statement);
      }
      if (statement.kind == Kind::branch || statement.kind == Kind::counted)
        return collect(statement.body) && collect(statement.otherwise);
      return std::ranges::none_of(written_buffers({&statement, 1}),
                                  [&](int buffer) { return kernel_.buffers[buffer].space == Space::global; });
    });
  }

  Kernel& kernel_;
  int axis_;
  Algebra algebra_;
  std::map<int, Expr> loops_;
};

}  // namespace

bool unstride(Kernel& kernel, int axis) { return Unstrider(kernel, axis).run(); }

}  // namespace safetile::detail::port::lifter
