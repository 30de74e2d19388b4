#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/grid.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

int count_in(Statements block, const Expr& wanted) {
  int count = 0;
  visit(block, [&](const Expr& expr) { count += same(expr, wanted) ? 1 : 0; });
  return count;
}

void replace(std::span<Statement> block, const Expr& from, const Expr& to) {
  const Rewriter change = [&](const Expr& expr) { return same(expr, from) ? to : map_args(expr, change); };
  map_roots(block, change);
}

void name_index(Kernel& kernel, const Expr& source, const std::string& name) {
  Block& body = kernel.body;
  const std::set<int> assigned = assigned_variables(body);
  const auto own = std::ranges::find_if(body, [&](const Statement& statement) {
    return statement.kind == Kind::let && same(statement.args[0], source) && !assigned.contains(statement.id);
  });
  if (count_in(body, source) < 2) return;
  if (own == body.end()) {
    body.insert(body.begin(), let(kernel.add_variable(name, Type::i64), source));
  } else {
    const auto first_use =
        std::ranges::find_if(body, [&](const Statement& statement) { return count_in({&statement, 1}, source) != 0; });
    std::rotate(first_use, own, own + 1);
    return replace({first_use + 1, body.end()}, source, kernel.variable(first_use->id));
  }
  replace(std::span(body).subspan(1), source, kernel.variable(body[0].id));
}

class MaskNamer {
 public:
  explicit MaskNamer(Kernel& kernel) : kernel_(kernel), assigned_(assigned_variables(kernel.body)) {}

  void walk(Block& block) {
    for (std::size_t at = 0; at < block.size();) {
      const std::span rest = std::span(block).subspan(at);
      Expr mask;
      for (const Expr& arg : rest[0].args) mask = mask ? mask : repeated(arg, rest);
      if (!mask) {
        walk(block[at].body);
        walk(block[at++].otherwise);
      } else if (rest[0].kind == Kind::let && rest[0].args[0] == mask && !assigned_.contains(rest[0].id)) {
        replace(rest.subspan(1), mask, kernel_.variable(rest[0].id));
      } else {
        const Expr variable = kernel_.add_variable(name_for(mask), Type::boolean);
        replace(rest, mask, variable);
        block.insert(block.begin() + static_cast<std::ptrdiff_t>(at), let(variable, mask));
        std::swap(block[at].comment, block[at + 1].comment);
      }
    }
  }

 private:
  std::string name_for(const Expr& mask) const {
    const Expr subject = mask->op == Op::lt ? uncast(mask->args[0]) : mask;
    return subject->op == Op::variable ? kernel_.variables[subject->id].name + "_inside"
           : mask->op == Op::lt        ? "inside"
                                       : "active";
  }

  Expr repeated(const Expr& expr, Statements rest) const {
    if (is_comparison(expr) || expr->op == Op::both || expr->op == Op::either) {
      const bool may_change = contains(expr, [&](const Expr& part) {
        return is_access(part) || is_lane_exchange(part) || (part->op == Op::variable && assigned_.contains(part->id));
      });
      if (!may_change && count_in(rest, expr) > 1) return expr;
    }
    for (const Expr& arg : expr->args) {
      if (Expr found = repeated(arg, rest)) return found;
    }
    return nullptr;
  }

  Kernel& kernel_;
  std::set<int> assigned_;
};

}  // namespace

void name_repeats(Kernel& kernel) {
  Algebra algebra(kernel);
  replace_each(kernel.body, [&](Statement statement, Block& result) {
    if (statement.kind == Kind::check && algebra.is_invariant(statement.args[0]))
      return kernel.require(algebra.closed(statement.args[0]), statement.text);
    result.push_back(std::move(statement));
  });
  remove_dead_code(kernel);
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    const std::string& name = kernel.axes[axis].name;
    const std::string& own = kernel.axes[axis].index_name;
    name_index(kernel, leaf(Op::global, axis), own.empty() ? "index_" + name : own);
    const Expr program = leaf(Op::block, axis);
    const int lanes = kernel.axes[axis].lanes;
    replace_leaf(kernel, Op::global, axis, lanes == 1 ? program : program * index(lanes) + leaf(Op::thread, axis));
    name_index(kernel, leaf(Op::thread, axis), "thread_" + name);
    name_index(kernel, leaf(Op::block, axis), "block_" + name);
  }
  MaskNamer(kernel).walk(kernel.body);
}

}  // namespace safetile::detail::port::lifter
