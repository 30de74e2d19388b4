#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/ir/sites.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

class Aligner {
 public:
  explicit Aligner(Kernel& kernel) : kernel_(kernel), algebra_(kernel, Counters::opaque), shapes_(kernel) {}

  /// `is_rare` if most blocks may have no lane that gets here.
  void walk(Block& block, bool is_rare) {
    replace_each(block, [&](Statement statement, Block& result) {
      const bool divides = statement.kind == Kind::branch && shapes_.diverges(statement);
      const auto is_upper_bound = [&](const Expr& part) {
        return (part->op == Op::lt || part->op == Op::le) && !shapes_.varies(part->args[1]);
      };
      walk(statement.body, is_rare || (divides && !std::ranges::all_of(conjuncts(statement.args[0]), is_upper_bound)));
      walk(statement.otherwise, is_rare || divides);
      if (statement.kind == Kind::counted && shapes_.diverges(statement))
        return align(std::move(statement), is_rare, result);
      result.push_back(std::move(statement));
    });
  }

 private:
  // The same in all lanes, without reading memory again.
  bool is_uniform(const Expr& expr) { return !shapes_.varies(expr) && !contains(expr, Op::load); }

  // A bound is read once, before the loop can change what it reads.
  Expr fixed(const Expr& bound, const std::string& name, Block& result) {
    if (uncast(bound)->args.empty() || algebra_.is_invariant(bound)) return bound;
    const Expr variable = kernel_.add_variable(name, Type::i64, true);
    result.push_back(let(variable, bound));
    return variable;
  }

  void align(Statement loop, bool is_rare, Block& result) {
    const std::string name = kernel_.variables[loop.id].name;
    const Expr counter = kernel_.variable(loop.id);
    const bool is_descending = descends(loop);
    const Polynomial first = algebra_.of(loop.args[0]);
    Polynomial by_lane = first;
    std::erase_if(by_lane.terms,
                  [&](const auto& term) { return is_uniform(algebra_.expr(Polynomial::term(term.first))); });
    const Expr span = algebra_.expr(algebra_.of(loop.args[1]) - first);
    const bool is_steady = is_uniform(loop.args[2]) && !algebra_.dependence(first).on_place;
    const bool has_equal_turns = is_steady && is_uniform(span) && !algebra_.dependence(span).on_place;
    const bool has_common_end = is_steady && !(is_rare && algebra_.dependence(first).on_block) && !is_descending &&
                                is_uniform(loop.args[1]) && algebra_.range(by_lane).low >= 0 &&
                                algebra_.range(by_lane).high < Interval::huge / 2;

    // Lanes that start at different turns of one sequence can share its counter.
    if (has_common_end && !has_equal_turns && is_number(loop.args[2], 1)) {
      const Expr is_started = make(Op::le, {fixed(loop.args[0], name + "_begin", result), counter});
      loop.args[0] = algebra_.expr(first - by_lane);
      loop.body = {branch(is_started, std::move(loop.body))};
      return result.push_back(std::move(loop));
    }
    const Expr begin = has_common_end && !has_equal_turns ? nullptr : fixed(loop.args[0], name + "_begin", result);
    const Expr end = fixed(loop.args[1], name + "_end", result);
    const Expr step = has_equal_turns || has_common_end ? loop.args[2] : fixed(loop.args[2], name + "_step", result);
    const Expr turn = kernel_.add_variable(name + (has_equal_turns  ? "_offset"
                                                   : has_common_end ? "_first"
                                                                    : "_turn"),
                                           Type::i64);
    Expr value;
    if (has_equal_turns) {
      loop.args = {index(0), span, step};
      value = begin + turn;
    } else if (has_common_end) {
      const bool is_all_lane = first == by_lane;
      value = turn + (is_all_lane ? loop.args[0] : algebra_.expr(by_lane));
      loop.args = {algebra_.expr(first - by_lane), end, step};
    } else {
      const Expr most = make({.op = Op::fold, .args = {ceil_div(end - begin, step)}, .name = "reduce_max"});
      loop.args = {index(0), most, index(1)};
      value = begin + turn * step;
    }
    const Expr is_live = has_equal_turns ? truth(true)
                         : is_descending ? make(Op::lt, {end, counter})
                                         : make(Op::lt, {counter, end});
    loop.id = turn->id;
    Block body;
    body.push_back(let(counter, value));
    body.push_back(branch(is_live, std::move(loop.body)));
    loop.body = std::move(body);
    result.push_back(std::move(loop));
  }

  Kernel& kernel_;
  Algebra algebra_;
  Shapes shapes_;
};

// A loop of one turn is its body.
void open_single_turns(Kernel& kernel) {
  replace_all(kernel.body, [&](Statement statement, Block& result) {
    if (statement.kind == Kind::counted && statement.values.empty() && !descends(statement)) {
      const auto begin = as_integer(statement.args[0]);
      const auto end = as_integer(statement.args[1]);
      const auto step = as_integer(statement.args[2]);
      if (begin && end && step && *end - *begin <= *step) {
        if (*end <= *begin) return;
        result.push_back(let(kernel.variable(statement.id), statement.args[0]));
        return append(result, std::move(statement.body));
      }
    }
    result.push_back(std::move(statement));
  });
}

}  // namespace

void align_loops(Kernel& kernel) {
  Aligner(kernel).walk(kernel.body, false);
  open_single_turns(kernel);
}

}  // namespace safetile::detail::port::lifter
