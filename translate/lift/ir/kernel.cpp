#include "translate/lift/ir/kernel.hpp"

#include <algorithm>
#include <iterator>

namespace safetile::detail::port::lifter {

Expr Kernel::add_variable(std::string variable_name, Type type, bool is_temporary) {
  variables.push_back({std::move(variable_name), type, is_temporary});
  return variable(static_cast<int>(variables.size()) - 1);
}

Expr Kernel::add_like(int variable_id) {
  variables.push_back(Variable(variables[variable_id]));
  return variable(static_cast<int>(variables.size()) - 1);
}

Expr Kernel::add_parameter(std::string parameter_name, const Expr& value) {
  parameters.push_back({std::move(parameter_name), value->type, value});
  return leaf(Op::parameter, static_cast<int>(parameters.size()) - 1, value->type);
}

void Kernel::require(const Expr& condition, std::string why) {
  const auto is_repeat = [&](const Requirement& earlier) { return same(earlier.condition, condition); };
  if (!is_number(condition, 1) && std::ranges::none_of(requirements, is_repeat))
    requirements.push_back({condition, std::move(why)});
}

Shape Kernel::lanes() const {
  Shape shape(rank, 1);
  for (const Axis& axis : axes) {
    if (axis.position >= 0) shape[axis.position] = axis.lanes;
  }
  return shape;
}

int Kernel::lane_count() const {
  int count = 1;
  for (const Axis& axis : axes) count *= axis.lanes;
  return count;
}

void Kernel::order_lanes(const std::vector<int>& order) {
  rank = 0;
  for (Axis& axis : axes) axis.position = -1;
  for (const int axis : order) {
    if (axes[axis].lanes > 1) axes[axis].position = rank++;
  }
}

int Kernel::bounded_axis(const Expr& condition) const {
  if (condition->op != Op::lt || condition->args[0]->op != Op::global) return -1;
  const int axis = condition->args[0]->id;
  return axes[axis].count && same(axes[axis].count, condition->args[1]) ? axis : -1;
}

Statement let(const Expr& variable, const Expr& value) {
  return {.kind = Kind::let, .id = variable->id, .args = {value}};
}

Statement assign(const Expr& variable, const Expr& value) {
  return {.kind = Kind::assign, .id = variable->id, .args = {value}};
}

Statement effect(const Expr& value) { return {.kind = Kind::effect, .args = {value}}; }

Statement branch(const Expr& condition, Block body, Block otherwise) {
  return {.kind = Kind::branch, .args = {condition}, .body = std::move(body), .otherwise = std::move(otherwise)};
}

void visit_statements(Statements block, const std::function<void(const Statement&)>& look) {
  for (const Statement& statement : block) {
    look(statement);
    visit_statements(statement.body, look);
    visit_statements(statement.otherwise, look);
  }
}

void visit(Statements block, const std::function<void(const Expr&)>& look) {
  visit_statements(block, [&](const Statement& statement) {
    for (const Expr& arg : statement.args) visit(arg, look);
  });
}

bool contains(Statements block, const Predicate& test) {
  return std::ranges::any_of(block, [&](const Statement& statement) {
    return std::ranges::any_of(statement.args, [&](const Expr& arg) { return contains(arg, test); }) ||
           contains(statement.body, test) || contains(statement.otherwise, test);
  });
}

bool contains(Statements block, Op op) {
  return contains(block, [op](const Expr& expr) { return expr->op == op; });
}

bool contains(Statements block, Kind kind) {
  return std::ranges::any_of(block, [kind](const Statement& statement) {
    return statement.kind == kind || contains(statement.body, kind) || contains(statement.otherwise, kind);
  });
}

bool mentions(Statements block, int variable) {
  return contains(block, [variable](const Expr& expr) { return is_variable(expr, variable); });
}

void map_roots(std::span<Statement> block, const Rewriter& change) {
  for (Statement& statement : block) {
    for (Expr& arg : statement.args) arg = change(arg);
    map_roots(statement.body, change);
    map_roots(statement.otherwise, change);
  }
}

void rewrite(std::span<Statement> block, const Rewriter& change) {
  map_roots(block, [&](const Expr& root) { return rewrite(root, change); });
}

void substitute(std::span<Statement> block, int variable, const Expr& value) {
  map_roots(block,
            [&](const Expr& root) { return mentions(root, variable) ? substitute(root, variable, value) : root; });
}

void replace_each(Block& block, const std::function<void(Statement, Block&)>& change) {
  Block result;
  std::string comment;
  for (Statement& statement : block) {
    comment += std::exchange(statement.comment, {});
    const std::size_t first = result.size();
    change(std::move(statement), result);
    if (result.size() > first) result[first].comment.insert(0, std::exchange(comment, {}));
  }
  block = std::move(result);
}

void replace_all(Block& block, const std::function<void(Statement, Block&)>& change) {
  replace_each(block, [&](Statement statement, Block& result) {
    replace_all(statement.body, change);
    replace_all(statement.otherwise, change);
    change(std::move(statement), result);
  });
}

void append(Block& block, Block more) { std::ranges::move(more, std::back_inserter(block)); }

std::set<int> assigned_variables(Statements block) {
  std::set<int> found;
  visit_statements(block, [&](const Statement& statement) {
    if (statement.kind == Kind::assign) found.insert(statement.id);
  });
  return found;
}

std::set<int> declared_variables(Statements block) {
  std::set<int> found;
  visit_statements(block, [&](const Statement& statement) {
    if (statement.kind == Kind::let || statement.kind == Kind::counted) found.insert(statement.id);
  });
  return found;
}

std::set<int> written_buffers(Statements block) {
  std::set<int> found;
  visit(block, [&](const Expr& expr) {
    if (expr->op == Op::store || expr->op == Op::atomic) found.insert(expr->id);
  });
  return found;
}

bool is_lane_exchange(const Expr& expr) { return expr->op >= Op::warp; }

}  // namespace safetile::detail::port::lifter
