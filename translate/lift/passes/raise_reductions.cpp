// Runs a stretch of statements on sets of lanes in place of values. If all that is used afterwards holds a whole block
// or a whole warp, each lane once, the stretch is a reduction, however it was written.
#include <algorithm>
#include <bitset>

#include "translate/lift/ir/arithmetic.hpp"
#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/combiner.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

using LaneSet = std::bitset<1024>;
/// The lanes whose values were combined into this one, or nothing if it is anything else.
using Sum = std::optional<LaneSet>;
using Sums = std::vector<Sum>;

LaneSet lanes_from(int first, int count) { return (~LaneSet() >> (1024 - count)) << first; }

LaneSet where(const Cells& condition, const LaneSet& mask, bool wanted) {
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

class Raiser {
 public:
  explicit Raiser(Kernel& kernel)
      : kernel_(kernel), algebra_(kernel), shapes_(kernel), fixed_(kernel, algebra_), lanes_(kernel.lane_count()) {}

  /// `later` is what may read a value after the block: the rest of each block around it, or a whole loop.
  void walk(Block& block, const std::vector<std::pair<Statements, bool>>& later, bool is_whole_block) {
    for (std::size_t at = 0; at < block.size(); ++at) {
      if (raise(block, at, later, is_whole_block)) continue;
      auto inner = later;
      inner.emplace_back(Statements(block).subspan(at + 1), true);
      if (block[at].is_loop()) inner.emplace_back(Statements(&block[at], 1), false);
      const bool stays_whole = is_whole_block && !shapes_.diverges(block[at]);
      walk(block[at].body, inner, stays_whole);
      walk(block[at].otherwise, inner, stays_whole);
    }
  }

 private:
  Expr seed_of(const Statement& statement, bool is_whole_block) const {
    if (statement.kind == Kind::effect && statement.args[0]->op == Op::store && is_whole_block)
      return statement.args[0]->args[data_arg];
    Expr seed;
    const bool is_ladder = statement.kind == Kind::counted || statement.sets_variable();
    visit({&statement, is_ladder ? 1U : 0U}, [&](const Expr& expr) {
      if (!seed && expr->op == Op::warp && expr->args[0]->op == Op::variable) seed = expr->args[0];
    });
    return seed && !declared_variables({&statement, 1}).contains(seed->id) ? seed : nullptr;
  }

  // The size of the groups that all the demanded sums cover; 0 if there is none.
  int group_size(const Combination& state, const Demand& demand) const {
    std::set<std::size_t> sizes;
    for (const auto& [variable, sums] : state.variables) {
      for (int lane = 0; demand.variables.contains(variable) && lane < lanes_; ++lane) {
        if (!demand.variables.at(variable)[lane]) continue;
        const int size = sums[lane] ? static_cast<int>(sums[lane]->count()) : 0;
        if (size < 2 || *sums[lane] != lanes_from(lane / size * size, size)) return 0;
        sizes.insert(size);
      }
    }
    for (const auto& [element, sum] : state.elements) {
      if (demand.whole_arrays.contains(element.first)) return 0;
      if (!demand.elements.contains(element)) continue;
      if (sum != lanes_from(0, lanes_)) return 0;
      sizes.insert(lanes_);
    }
    const int size = sizes.size() == 1 ? static_cast<int>(*sizes.begin()) : 0;
    return size == lanes_ || (size > 0 && 32 % size == 0) ? size : 0;
  }

  Block replacement(Statements stretch, const Combination& state, const Demand& demand, const Expr& reduced,
                    std::span<Statement> rest) {
    Block result;
    for (const Statement& statement : stretch) {
      if (statement.kind == Kind::let && !state.variables.contains(statement.id))
        result.push_back(let(kernel_.variable(statement.id), statement.args[0]));
    }
    const Expr total = kernel_.add_variable("total", reduced->type, true);
    result.push_back(let(total, reduced));
    for (const Statement& statement : stretch)
      result[0].comment += statement.kind == Kind::barrier ? "" : statement.comment;
    const std::set<int> declared = declared_variables(stretch);
    for (const auto& [variable, sums] : state.variables) {
      if (demand.variables.contains(variable))
        result.push_back((declared.contains(variable) ? let : assign)(kernel_.variable(variable), total));
    }
    for (const auto& [element, sum] : state.elements) {
      if (!demand.elements.contains(element)) continue;
      const auto [buffer, position] = element;
      result.push_back(effect(access(Op::store, buffer, total, index(position), kernel_.buffers[buffer].place)));
      result.push_back({.kind = Kind::barrier});
      forward(rest, buffer, position, total);
    }
    return result;
  }

  void forward(std::span<Statement> rest, int buffer, std::int64_t position, const Expr& total) {
    const auto overwrites = [&](const Statement& statement) {
      return written_buffers({&statement, 1}).contains(buffer);
    };
    rewrite(rest.first(std::ranges::find_if(rest, overwrites) - rest.begin()), [&](const Expr& expr) {
      return expr->op == Op::load && expr->id == buffer && is_number(expr->args[index_arg], position) ? total : expr;
    });
  }

  bool raise(Block& block, std::size_t first, const std::vector<std::pair<Statements, bool>>& later,
             bool is_whole_block) {
    const Expr seed = seed_of(block[first], is_whole_block);
    if (!seed || seed->op == Op::constant) return false;
    const LaneSet all = lanes_from(0, lanes_);
    std::vector<Combination> states;
    Combination state(kernel_, fixed_, seed, is_whole_block);
    for (std::size_t at = first; at < block.size() && states.size() < 48 && state.run(block[at], all); ++at)
      states.push_back(state);
    for (; !states.empty() && !states.back().reduction.empty(); states.pop_back()) {
      const std::size_t end = first + states.size();
      Demand demand{fixed_, lanes_};
      // In a loop the stretch itself runs again, but it reads only what it has written, and its seed.
      Block stretch(block.begin() + static_cast<std::ptrdiff_t>(first),
                    block.begin() + static_cast<std::ptrdiff_t>(end));
      std::fill(block.begin() + static_cast<std::ptrdiff_t>(first), block.begin() + static_cast<std::ptrdiff_t>(end),
                Statement{.kind = Kind::barrier});
      const std::set<int> own = declared_variables(Statements(block).first(first));
      for (const auto& [statements, is_straight] : later) demand.add(statements, all, is_straight);
      if (std::ranges::any_of(later, [](const auto& entry) { return !entry.second; })) demand.add(seed, all);
      std::erase_if(demand.variables, [&](const auto& entry) { return own.contains(entry.first); });
      demand.add(Statements(block).subspan(end), all, true);
      std::ranges::copy(stretch, block.begin() + static_cast<std::ptrdiff_t>(first));

      const int size = group_size(states.back(), demand);
      const bool is_block = size == lanes_ && is_whole_block;
      if (size == 0 || (!is_block && size > 32) || (!is_block && !states.back().elements.empty())) continue;
      const Expr reduced = make({.op = is_block ? Op::fold : Op::warp,
                                 .type = seed->type,
                                 .args = {is_block ? make(Op::spread, {seed}) : seed},
                                 .bits = size,
                                 .name = states.back().reduction});
      const Block made = replacement(stretch, states.back(), demand, reduced, std::span(block).subspan(end));
      const auto place = block.erase(block.begin() + static_cast<std::ptrdiff_t>(first),
                                     block.begin() + static_cast<std::ptrdiff_t>(end));
      block.insert(place, made.begin(), made.end());
      return true;
    }
    return false;
  }

  Kernel& kernel_;
  Algebra algebra_;
  Shapes shapes_;
  FixedLanes fixed_;
  int lanes_;
};

}  // namespace

void raise_reductions(Kernel& kernel) {
  if (kernel.lane_count() > 1) Raiser(kernel).walk(kernel.body, {}, true);
}

}  // namespace safetile::detail::port::lifter
