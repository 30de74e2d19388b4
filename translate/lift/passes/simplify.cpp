#include <algorithm>
#include <map>

#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

int size_of(const Expr& expr) {
  int count = 0;
  visit(expr, [&](const Expr& /*part*/) { ++count; });
  return count;
}

// Puts the values of variables in place of their uses, for as long as nothing has changed what they read.
class Propagator {
 public:
  explicit Propagator(Kernel& kernel) : kernel_(kernel), assigned_(assigned_variables(kernel.body)) {
    visit(kernel.body, [&](const Expr& expr) {
      if (expr->op == Op::variable) ++uses_[expr->id];
    });
  }

  bool run() {
    walk(kernel_.body, {});
    return has_changed_;
  }

 private:
  using Values = std::map<int, Expr>;

  static bool is_copy(const Expr& value) { return uncast(value)->args.empty(); }

  Expr replaced(const Expr& expr, const Values& fragile) {
    return rewrite(expr, [&](const Expr& part) {
      if (part->op != Op::variable) return part;
      for (const Values* values : {&std::as_const(lasting_), &fragile}) {
        if (const auto found = values->find(part->id); found != values->end()) {
          has_changed_ = true;
          return found->second;
        }
      }
      return part;
    });
  }

  void record(const Statement& statement, Values& fragile) {
    const Expr& value = statement.args[0];
    Variable& variable = kernel_.variables[statement.id];
    const bool is_fixed = !contains(value, [&](const Expr& part) {
      return is_access(part) || is_lane_exchange(part) || (part->op == Op::variable && assigned_.contains(part->id));
    });
    if (value->op == Op::variable && is_fixed && !variable.is_temporary && kernel_.variables[value->id].is_temporary) {
      kernel_.variables[value->id] = variable;
      variable.is_temporary = true;
    }
    const Expr source = uncast(value);
    const bool is_alias = value->op == Op::constant || value->op == Op::present || value->op == Op::parameter ||
                          (value->op == Op::variable && is_fixed) ||
                          (source->op == Op::parameter && kernel_.parameters[source->id].name == variable.name);
    if (!is_alias && !variable.is_temporary) return;
    const bool is_small_index =
        is_fixed && size_of(value) <= 8 && contains(value, Op::thread) && !contains(value, Op::variable);
    if (is_fixed && (is_alias || is_copy(value) || is_small_index)) {
      lasting_[statement.id] = value;
    } else if (is_copy(value) || (uses_[statement.id] == 1 && value->op != Op::atomic && size_of(value) <= 40)) {
      fragile[statement.id] = value;
    }
  }

  static void forget(const Statement& statement, Values& fragile) {
    if (fragile.empty()) return;
    const Statements whole(&statement, 1);
    const std::set<int> variables = assigned_variables(whole);
    const std::set<int> buffers = written_buffers(whole);
    const bool has_barrier = contains(whole, Kind::barrier);
    std::erase_if(fragile, [&](const auto& entry) {
      return contains(entry.second, [&](const Expr& part) {
        if (part->op == Op::variable) return variables.contains(part->id);
        return part->op == Op::load && (has_barrier || buffers.contains(part->id));
      });
    });
  }

  // An arm of `?:`, `&&` or `||` masks its loads and votes, and the other lanes would then get the wrong values.
  static void keep_out_of_arms(const Statement& statement, Values& fragile) {
    const auto is_masked = [](const Expr& part) {
      return part->op == Op::load || (part->op == Op::warp && part->name == "ballot");
    };
    std::erase_if(fragile, [&](const auto& entry) {
      const auto has_it_in_arm = [&](const Expr& part) {
        return has_arms(part) && std::any_of(part->args.begin() + 1, part->args.end(),
                                             [&](const Expr& arm) { return mentions(arm, entry.first); });
      };
      return contains(entry.second, is_lane_exchange) && contains(entry.second, is_masked) &&
             contains(Statements(&statement, 1), has_it_in_arm);
    });
  }

  void walk(Block& block, Values fragile) {
    for (Statement& statement : block) {
      if (statement.kind == Kind::repeat) forget(statement, fragile);
      keep_out_of_arms(statement, fragile);
      Values inner;
      if (!statement.body.empty() || !statement.otherwise.empty()) {
        inner = fragile;
        if (statement.is_loop()) forget(statement, inner);
        // Work must not move into a loop, nor an exchange between lanes to where some of them are missing.
        std::erase_if(inner, [&](const auto& entry) {
          return !is_copy(entry.second) && (statement.is_loop() || contains(entry.second, is_lane_exchange));
        });
      }
      for (Expr& arg : statement.args) arg = replaced(arg, statement.kind == Kind::repeat ? inner : fragile);
      walk(statement.body, inner);
      walk(statement.otherwise, inner);
      forget(statement, fragile);
      if (statement.kind == Kind::let && !assigned_.contains(statement.id)) record(statement, fragile);
    }
  }

  Kernel& kernel_;
  std::set<int> assigned_;
  std::map<int, int> uses_;
  Values lasting_;
  bool has_changed_ = false;
};

bool is_one(const Block& block, Kind kind) {
  return block.size() == 1 && block[0].kind == kind && !contains(block, is_lane_exchange) &&
         !contains(block, Op::atomic);
}

// Gives whether it changed anything.
bool tidy_branch(Statement statement, Block& result) {
  if (statement.body.empty() && !statement.otherwise.empty()) {
    std::swap(statement.body, statement.otherwise);
    statement.args[0] = invert(statement.args[0]);
  }
  const Expr condition = statement.args[0];
  if (const auto known = as_integer(condition)) {
    append(result, std::move(*known != 0 ? statement.body : statement.otherwise));
    return true;
  }
  if (is_one(statement.body, Kind::check) && statement.otherwise.empty()) {
    result.push_back(statement.body[0]);
    result.back().args[0] = make(Op::either, {invert(condition), result.back().args[0]});
    return true;
  }
  if (is_one(statement.body, Kind::assign) && is_one(statement.otherwise, Kind::assign) &&
      statement.body[0].id == statement.otherwise[0].id) {
    result.push_back(statement.body[0]);
    result.back().args[0] = select(condition, statement.body[0].args[0], statement.otherwise[0].args[0]);
    result.back().comment += statement.otherwise[0].comment;
    return true;
  }
  // An index or a flag is easier to reason about as one expression.
  if (is_one(statement.body, Kind::assign) && statement.otherwise.empty() &&
      !is_float(statement.body[0].args[0]->type) && !contains(statement.body, Op::load)) {
    result.push_back(statement.body[0]);
    Expr& value = result.back().args[0];
    value = select(condition, value, leaf(Op::variable, result.back().id, value->type));
    return true;
  }
  result.push_back(std::move(statement));
  return false;
}

}  // namespace

void simplify(Kernel& kernel) {
  for (bool has_changed = true; has_changed;) {
    remove_dead_code(kernel);
    has_changed = false;
    replace_all(kernel.body, [&](Statement statement, Block& result) {
      if (statement.kind == Kind::branch) {
        has_changed |= tidy_branch(std::move(statement), result);
      } else if ((statement.kind == Kind::repeat && is_number(statement.args[0], 0)) ||
                 (statement.kind == Kind::assign && is_variable(statement.args[0], statement.id))) {
        has_changed = true;
      } else {
        result.push_back(std::move(statement));
      }
    });
    has_changed |= Propagator(kernel).run();
  }
}

}  // namespace safetile::detail::port::lifter
