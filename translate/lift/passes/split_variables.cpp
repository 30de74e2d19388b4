#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

using Live = std::set<int>;

Live live_before(const Block& block, Live live);

void add_uses(const Statement& statement, Live& live) {
  for (const Expr& arg : statement.args) {
    visit(arg, [&](const Expr& expr) {
      if (expr->op == Op::variable) live.insert(expr->id);
    });
  }
}

void step_back(const Statement& statement, Live& live) {
  if (statement.sets_variable()) live.erase(statement.id);
  if (statement.is_loop()) live.merge(live_before(statement.body, {}));
  if (statement.kind == Kind::branch) {
    Live otherwise = live_before(statement.otherwise, live);
    live = live_before(statement.body, std::move(live));
    live.merge(otherwise);
  }
  add_uses(statement, live);
}

Live live_before(const Block& block, Live live) {
  for (auto statement = block.rbegin(); statement != block.rend(); ++statement) step_back(*statement, live);
  return live;
}

void rename(std::span<Statement> block, int from, int to) {
  for (Statement& statement : block) {
    if (statement.kind == Kind::assign && statement.id == from) statement.id = to;
    rename(statement.body, from, to);
    rename(statement.otherwise, from, to);
  }
}

void split(Kernel& kernel, Block& block, const Live& live_after) {
  Live live = live_after;
  for (std::size_t i = block.size(); i-- > 0;) {
    Statement& statement = block[i];
    if (statement.is_loop()) step_back(statement, live);
    if (!statement.body.empty()) split(kernel, statement.body, live);
    if (!statement.otherwise.empty()) split(kernel, statement.otherwise, live);
    const bool is_last_value = statement.kind == Kind::assign && !live_after.contains(statement.id);
    const int old = statement.id;
    step_back(statement, live);
    if (!is_last_value) continue;
    const Variable variable = kernel.variables[old];
    // `sum += x` reads better as it is, and only indices gain from being fixed.
    if (is_float(variable.type) && !variable.is_temporary && mentions(statement.args[0], old)) continue;
    const Expr fresh = kernel.add_like(old);
    const std::span rest = std::span(block).subspan(i + 1);
    substitute(rest, old, fresh);
    rename(rest, old, fresh->id);
    statement.kind = Kind::let;
    statement.id = fresh->id;
  }
}

}  // namespace

void split_variables(Kernel& kernel) { split(kernel, kernel.body, {}); }

}  // namespace safetile::detail::port::lifter
