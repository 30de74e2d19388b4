#include <algorithm>

#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

class Hoister {
 public:
  explicit Hoister(Kernel& kernel) : kernel_(kernel), algebra_(kernel), shapes_(kernel), fixed_(kernel, algebra_) {}

  void walk(Block& block) {
    for (Statement& statement : block) {
      if (statement.kind == Kind::branch && statement.otherwise.empty()) hoist(statement);
      if (shapes_.diverges(statement)) continue;
      walk(statement.body);
      walk(statement.otherwise);
    }
  }

 private:
  std::optional<int> only_lane(const Expr& condition) {
    const auto cells = fixed_.of(condition);
    const auto holds = [](const Cell& cell) { return cell.bits != 0; };
    if (!cells || cells->cells.size() == 1 || std::ranges::count_if(cells->cells, holds) != 1) return std::nullopt;
    return std::ranges::find_if(cells->cells, holds) - cells->cells.begin();
  }

  Expr in_lane(const Expr& expr, int lane) {
    if (expr->op == Op::thread || expr->op == Op::variable) {
      if (const auto cells = fixed_.of(expr)) return number(expr->type, (*cells)[lane].bits);
    }
    if (expr->op != Op::atomic) return expr;
    Node once = *expr;
    once.bits = 1;
    return make(std::move(once));
  }

  void hoist(Statement& statement) {
    Exprs fixed_parts;
    Exprs other_parts;
    for (const Expr& part : conjuncts(statement.args[0])) (fixed_.of(part) ? fixed_parts : other_parts).push_back(part);
    const auto lane = only_lane(conjunction(fixed_parts));
    if (!lane) return;
    Statement scalar = statement;
    scalar.args[0] = conjunction(other_parts);
    const std::span whole(&scalar, 1);
    rewrite(whole, [&](const Expr& expr) { return in_lane(expr, *lane); });
    const std::set<int> own = declared_variables(whole);
    const bool needs_lanes = contains(whole, [&](const Expr& expr) {
      if (expr->op == Op::variable) return !own.contains(expr->id) && shapes_.varies(expr);
      if (!is_access(expr)) return is_lane_exchange(expr) || expr->op == Op::global;
      return kernel_.buffers[expr->id].space == Space::local;
    });
    if (!needs_lanes && std::ranges::includes(own, assigned_variables(whole))) statement = std::move(scalar);
  }

  Kernel& kernel_;
  Algebra algebra_;
  Shapes shapes_;
  FixedLanes fixed_;
};

}  // namespace

void hoist_single_lanes(Kernel& kernel) { Hoister(kernel).walk(kernel.body); }

}  // namespace safetile::detail::port::lifter
