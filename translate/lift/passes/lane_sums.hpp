// Runs statements on sets of lanes in place of values, and finds which lanes the statements after them read.
#pragma once

#include <algorithm>
#include <bitset>

#include "translate/lift/ir/arithmetic.hpp"
#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/passes/combiner.hpp"

namespace safetile::detail::port::lifter {

using LaneSet = std::bitset<1024>;
/// The lanes whose values were combined into this one, or nothing if it is anything else.
using Sum = std::optional<LaneSet>;
using Sums = std::vector<Sum>;

inline LaneSet lanes_from(int first, int count) { return (~LaneSet() >> (1024 - count)) << first; }

inline LaneSet where(const Cells& condition, const LaneSet& mask, bool wanted) {
  LaneSet result;
  for (std::size_t lane = 0; lane < (condition.cells.size() == 1 ? 1024 : condition.cells.size()); ++lane)
    result[lane] = mask[lane] && (condition[lane].bits != 0) == wanted;
  return result;
}

class Combination {
 public:
  Combination(const Kernel& kernel, FixedLanes& fixed, Expr seed, bool allows_memory)
      : kernel_(kernel),
        fixed_(fixed),
        seed_(std::move(seed)),
        lanes_(kernel.lane_count()),
        allows_memory_(allows_memory) {}

  std::string reduction;
  std::map<int, Sums> variables;
  std::map<std::pair<int, std::int64_t>, Sum> elements;

  /// False if the statement does anything else.
  bool run(const Statement& statement, const LaneSet& mask) {
    switch (statement.kind) {
      case Kind::barrier: return true;
      case Kind::let:
        if (fixed_.of(statement.args[0]) && fixed_.of(kernel_.variable(statement.id))) return true;
        [[fallthrough]];
      case Kind::assign: return set(statement, mask);
      case Kind::effect: return store(statement.args[0], mask);
      case Kind::branch: {
        const auto condition = fixed_.of(statement.args[0]);
        return condition && run(statement.body, where(*condition, mask, true)) &&
               run(statement.otherwise, where(*condition, mask, false));
      }
      case Kind::counted: {
        const auto turns = fixed_.turns(statement);
        const bool ran = turns && std::ranges::all_of(*turns, [&](std::int64_t turn) {
          fixed_.set_counter(statement.id, turn);
          return run(statement.body, mask);
        });
        fixed_.set_counter(statement.id, std::nullopt);
        return ran;
      }
      default: return false;
    }
  }

 private:
  bool run(const Block& block, const LaneSet& mask) {
    return std::ranges::all_of(block, [&](const Statement& statement) { return run(statement, mask); });
  }

  Sums own_lanes() const {
    Sums sums(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) sums[lane] = lanes_from(lane, 1);
    return sums;
  }

  bool set(const Statement& statement, const LaneSet& mask) {
    const auto next = value(statement.args[0]);
    if (!next) return false;
    Sums& sums = variables.try_emplace(statement.id, is_variable(seed_, statement.id) ? own_lanes() : Sums(lanes_))
                     .first->second;
    for (int lane = 0; lane < lanes_; ++lane) sums[lane] = mask[lane] ? (*next)[lane] : sums[lane];
    return true;
  }

  std::optional<Cells> positions(const Expr& access) {
    const bool is_shared =
        allows_memory_ && access->op != Op::atomic && kernel_.buffers[access->id].space == Space::shared;
    return is_shared ? fixed_.of(access->args[index_arg]) : std::nullopt;
  }

  bool store(const Expr& access, const LaneSet& mask) {
    const auto at = positions(access);
    const auto next = at ? value(access->args[data_arg]) : std::nullopt;
    for (int lane = 0; next && lane < lanes_; ++lane) {
      if (mask[lane]) elements[{access->id, (*at)[lane].bits}] = (*next)[lane];
    }
    return next.has_value();
  }

  std::optional<Sums> value(const Expr& expr) {
    if (expr->op == Op::variable && variables.contains(expr->id)) return variables.at(expr->id);
    if (expr->op == Op::variable ? same(expr, seed_) : expr == seed_) return own_lanes();
    if (expr->type != seed_->type) return std::nullopt;
    if (expr->op == Op::constant) return is_identity(reduction, expr) ? Sums(lanes_, LaneSet()) : Sums(lanes_);
    Sums sums(lanes_);
    if (expr->op == Op::load) {
      const auto at = positions(expr);
      for (int lane = 0; at && lane < lanes_; ++lane) {
        if (const auto found = elements.find({expr->id, (*at)[lane].bits}); found != elements.end())
          sums[lane] = found->second;
      }
      return at ? std::optional(sums) : std::nullopt;
    }
    if (expr->op == Op::select) {
      if (const Expr extreme = as_extreme(expr); extreme != expr) return value(extreme);
      const auto condition = fixed_.of(expr->args[0]);
      const auto a = condition ? value(expr->args[1]) : std::nullopt;
      const auto b = a ? value(expr->args[2]) : std::nullopt;
      for (int lane = 0; b && lane < lanes_; ++lane) sums[lane] = ((*condition)[lane].bits != 0 ? *a : *b)[lane];
      return b ? std::optional(sums) : std::nullopt;
    }
    if (expr->op == Op::warp && expr->name.starts_with("shuffle")) {
      const auto operand = fixed_.of(expr->args[1]);
      const auto a = operand ? value(expr->args[0]) : std::nullopt;
      for (int lane = 0; a && lane < lanes_; ++lane) {
        const std::int64_t source = shuffle_source(*expr, lane, (*operand)[lane].bits);
        if (source >= 0 && source < lanes_) sums[lane] = (*a)[source];
      }
      return a ? std::optional(sums) : std::nullopt;
    }
    const std::string own = reduction_by(expr);
    if (own.empty() || (!reduction.empty() && own != reduction)) return std::nullopt;
    reduction = own;
    const auto a = value(expr->args[0]);
    const auto b = a ? value(expr->args[1]) : std::nullopt;
    for (int lane = 0; b && lane < lanes_; ++lane) {
      const Sum& x = (*a)[lane];
      const Sum& y = (*b)[lane];
      if (x && y && (is_idempotent(own) || (*x & *y).none())) sums[lane] = *x | *y;
    }
    return b ? std::optional(sums) : std::nullopt;
  }

  const Kernel& kernel_;
  FixedLanes& fixed_;
  Expr seed_;
  int lanes_;
  bool allows_memory_;
};

// Which lanes of which variables, and which elements of shared arrays, some statements read.
struct Demand {
  FixedLanes& fixed;
  int lanes;
  std::map<int, LaneSet> variables = {};
  std::set<std::pair<int, std::int64_t>> elements = {};
  std::set<int> whole_arrays = {};

  void add(const Expr& expr, LaneSet mask) {
    if (expr->op == Op::variable) variables[expr->id] |= mask;
    if (is_lane_exchange(expr)) mask = lanes_from(0, lanes);
    if (expr->op == Op::load || expr->op == Op::atomic) {
      const auto at = fixed.of(expr->args[index_arg]);
      if (!at) whole_arrays.insert(expr->id);
      for (int lane = 0; at && lane < lanes; ++lane) {
        if (mask[lane]) elements.insert({expr->id, (*at)[lane].bits});
      }
    }
    for (const Expr& arg : expr->args) add(arg, mask);
  }

  LaneSet under(const Expr& condition, LaneSet mask) {
    for (const Expr& part : conjuncts(condition)) {
      if (const auto cells = fixed.of(part)) mask = where(*cells, mask, true);
    }
    return mask;
  }

  // Backwards, so that a value that is only computed from another passes its demand on.
  void add(Statements block, const LaneSet& mask, bool is_straight) {
    for (auto statement = block.rbegin(); statement != block.rend(); ++statement) {
      const bool is_branch = statement->kind == Kind::branch;
      add(statement->body, is_branch ? under(statement->args[0], mask) : mask, is_straight && is_branch);
      if (is_branch) add(statement->otherwise, under(invert(statement->args[0]), mask), is_straight);
      const bool passes_on = is_straight && statement->sets_variable() && statement->args[0]->op != Op::atomic;
      const LaneSet needed = passes_on ? variables[statement->id] & mask : mask;
      for (const Expr& arg : statement->args) add(arg, needed);
    }
  }
};

}  // namespace safetile::detail::port::lifter
