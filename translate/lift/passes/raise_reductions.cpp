// If all that is used after a stretch of statements holds a whole block or a whole warp, each lane once, the stretch is
// a reduction, however it was written.
#include <algorithm>

#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/lane_sums.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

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
