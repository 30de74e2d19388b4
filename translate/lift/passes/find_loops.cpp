#include <algorithm>

#include "translate/lift/ir/sites.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_listed_turns = 40;

// `variable += step`, the only assignment to it in a loop, in every turn.
struct Advance {
  std::size_t at;
  Expr step;  ///< Null if the new value is no sum.
};

Expr signed_step(const Expr& step, bool is_subtracted) {
  const Expr bare = uncast(step);
  const Expr wide = cast(Type::i64, as_integer(bare) && bare->type == Type::u32 ? cast(Type::i32, bare) : bare);
  return is_subtracted ? make(Op::negate, {wide}) : wide;
}

// `i < a && i < b` is `i < min(a, b)`.
Expr with_one_bound(const Expr& condition) {
  if (condition->op != Op::both || contains(condition, Op::load)) return condition;
  const Expr a = with_one_bound(condition->args[0]);
  const Expr& b = condition->args[1];
  const bool are_bounds =
      a->op == Op::lt && b->op == Op::lt && same(a->args[0], b->args[0]) && is_integer(a->args[0]->type);
  return are_bounds ? make(Op::lt, {a->args[0], make(Op::min, {a->args[1], b->args[1]})}) : condition;
}

class LoopFinder {
 public:
  LoopFinder(Kernel& kernel, Block& before, Statement& loop, Statements rest)
      : kernel_(kernel), before_(before), loop_(loop), rest_(rest), changing_(assigned_variables(loop_.body)) {
    changing_.merge(declared_variables(loop_.body));
  }

  /// The last values of the variables that are read later.
  Block after;

  void run() {
    if (loop_.kind == Kind::counted) return close_inductions();
    const Expr condition = loop_.args[0] = with_one_bound(loop_.args[0]);
    if (!is_comparison(condition) || !is_wide_integer(condition->args[0]->type)) return;
    for (const int side : {0, 1}) {
      const Expr variable = uncast(condition->args[side]);
      if (variable->op != Op::variable || !is_invariant(condition->args[1 - side])) continue;
      const auto advance = advance_of(variable->id);
      if (!advance || mentions(Statements(loop_.body).subspan(advance->at + 1), variable->id)) continue;
      if (advance->step ? count(variable, *advance, side) : list_turns(variable, *advance)) return;
    }
  }

 private:
  bool is_invariant(const Expr& expr) const {
    const std::set<int> written = written_buffers(kernel_.body);
    return !contains(expr, [&](const Expr& part) {
      if (part->op == Op::variable) return changing_.contains(part->id);
      if (!is_access(part)) return is_lane_exchange(part);
      const bool is_shared_out = contains(loop_.body, Kind::barrier) ? written.contains(part->id)
                                                                     : written_buffers(loop_.body).contains(part->id);
      return is_shared_out || kernel_.buffers[part->id].is_volatile;
    });
  }

  bool is_read_later(int variable) const {
    const auto declares = [&](const Statement& earlier) { return earlier.kind == Kind::let && earlier.id == variable; };
    return std::ranges::none_of(before_, declares) || mentions(rest_, variable);
  }

  Expr first_value(int variable) const {
    for (auto earlier = before_.rbegin(); earlier != before_.rend(); ++earlier) {
      if (earlier->sets_variable() && earlier->id == variable) return earlier->args[0];
      if (assigned_variables({&*earlier, 1}).contains(variable)) break;
    }
    return kernel_.variable(variable);
  }

  std::optional<Advance> advance_of(int variable) const {
    const auto assigns = [&](const Statement& inner) { return inner.kind == Kind::assign && inner.id == variable; };
    int assignments = 0;
    visit_statements(loop_.body, [&](const Statement& inner) { assignments += assigns(inner) ? 1 : 0; });
    const auto found = std::ranges::find_if(loop_.body, assigns);
    if (assignments != 1 || found == loop_.body.end() || declared_variables(loop_.body).contains(variable))
      return std::nullopt;
    Advance advance{static_cast<std::size_t>(found - loop_.body.begin()), nullptr};
    const Expr next = uncast(found->args[0]);
    for (const int side : {0, 1}) {
      const bool is_sum = next->op == Op::add || (next->op == Op::sub && side == 0);
      if (is_sum && is_variable(uncast(next->args[side]), variable) && is_invariant(next->args[1 - side]))
        advance.step = signed_step(next->args[1 - side], next->op == Op::sub);
    }
    return advance;
  }

  // Its value before the loop.
  Expr kept(const Expr& value, const std::string& name) {
    const Expr variable = kernel_.add_variable(name, value->type, true);
    before_.push_back(let(variable, value));
    return variable;
  }

  void make_counted(const Expr& variable, const Advance& advance) {
    const Expr counter = kernel_.add_variable(kernel_.variables[variable->id].name, Type::i64);
    kernel_.variables[variable->id].is_temporary |= !is_read_later(variable->id);
    loop_.body.erase(loop_.body.begin() + static_cast<std::ptrdiff_t>(advance.at));
    substitute(loop_.body, variable->id, cast(variable->type, counter));
    loop_.kind = Kind::counted;
    loop_.id = counter->id;
  }

  bool count(const Expr& variable, const Advance& advance, int side) {
    const Expr condition = loop_.args[0];
    const bool descends = advance.step->op == Op::negate || as_integer(advance.step).value_or(1) < 0;
    const bool is_ordered = (condition->op == Op::lt || condition->op == Op::le) && descends == (side == 1);
    const bool is_unit = is_number(advance.step, 1) || is_number(advance.step, -1);
    // An unsigned counter that descends may end by wrapping.
    const bool may_wrap = descends && is_unsigned(condition->args[0]->type) && (!is_unit || condition->op == Op::le);
    // As in `i != -1`, an end just below zero is far above the start.
    const Expr& last = condition->args[1 - side];
    if (descends && condition->op == Op::ne && last->type == Type::u32 &&
        (as_integer(last) > INT32_MAX || last->op == Op::sub))
      return false;
    const bool reaches_end = is_ordered || (condition->op == Op::ne && is_unit);
    if (!reaches_end || may_wrap || is_number(advance.step, 0)) return false;
    Expr bound = condition->args[1 - side];
    if (uncast(bound)->type == Type::i32) bound = uncast(bound);
    const std::string name = kernel_.variables[variable->id].name;
    if (contains(bound, Op::load)) bound = kept(bound, name + "_end");
    const Expr step = contains(advance.step, Op::load) && !descends ? kept(advance.step, name + "_step") : advance.step;
    const Expr start = kept(variable, name + "_begin");
    const Expr begin = cast(Type::i64, start);
    const Expr end = cast(Type::i64, bound) + index(condition->op != Op::le ? 0 : descends ? -1 : 1);
    make_counted(variable, advance);
    loop_.args = {begin, end, step};
    if (is_read_later(variable->id)) after.push_back(assign(variable, start + cast(start->type, turns() * step)));
    close_inductions();
    return true;
  }

  Expr turns() const {
    const Exprs& bounds = loop_.args;
    const Expr count = descends(loop_) ? ceil_div(bounds[0] - bounds[1], make(Op::negate, {bounds[2]}))
                                       : ceil_div(bounds[1] - bounds[0], bounds[2]);
    return make(Op::max, {count, index(0)});
  }

  void close_inductions() {
    if (!loop_.values.empty() ||
        !std::ranges::all_of(loop_.args, [&](const Expr& bound) { return is_invariant(bound); }))
      return;
    changing_.insert(loop_.id);
    for (const int id : assigned_variables(loop_.body))
      close_induction(id, kernel_.variable(loop_.id) - loop_.args[0], turns());
  }

  void close_induction(int id, const Expr& distance, const Expr& turns) {
    const Variable original = kernel_.variables[id];
    const Expr& step = loop_.args[2];
    const auto advance = is_wide_integer(original.type) ? advance_of(id) : std::nullopt;
    if (!advance || !advance->step || contains(advance->step, Op::load) || contains(step, Op::load)) return;
    const auto ratio = as_integer(step) ? divided_exactly(advance->step, *as_integer(step)) : std::nullopt;
    const Expr moved = same(step, advance->step) ? distance
                       : ratio                   ? distance * *ratio
                                                 : distance / step * advance->step;
    const Expr variable = kernel_.variable(id);
    const Expr old = kernel_.add_like(id);
    const Expr next = kernel_.add_like(id);
    changing_.insert({old->id, next->id});
    substitute(std::span(loop_.body).first(advance->at), id, old);
    substitute(std::span(loop_.body).subspan(advance->at), id, next);
    loop_.body[advance->at].kind = Kind::let;
    loop_.body[advance->at].id = next->id;
    loop_.body[advance->at].args = {old + cast(original.type, advance->step)};
    loop_.body.insert(loop_.body.begin(), let(old, variable + cast(original.type, moved)));
    if (is_read_later(id)) {
      after.push_back(assign(variable, variable + cast(original.type, turns * advance->step)));
    } else {
      kernel_.variables[id].name += "_start";
    }
  }

  // Such as 16, 8, 4, 2, 1.
  bool list_turns(const Expr& variable, const Advance& advance) {
    std::vector<std::int64_t> values;
    Expr value = first_value(variable->id);
    for (;; value = substitute(loop_.body[advance.at].args[0], variable->id, value)) {
      const auto goes_on = as_integer(substitute(loop_.args[0], variable->id, value));
      if (!as_integer(value) || !goes_on || values.size() > most_listed_turns) return false;
      if (*goes_on == 0) break;
      if (std::abs(value->bits) > INT32_MAX) return false;
      values.push_back(value->bits);
    }
    if (values.empty()) {
      loop_.args[0] = truth(false);
      return true;
    }
    if (is_read_later(variable->id)) after.push_back(assign(variable, value));
    make_counted(variable, advance);
    loop_.args.clear();
    loop_.values = std::move(values);
    return true;
  }

  Kernel& kernel_;
  Block& before_;
  Statement& loop_;
  Statements rest_;
  std::set<int> changing_;
};

void find_loops(Kernel& kernel, Block& block) {
  Block pending = std::exchange(block, {});
  for (std::size_t i = 0; i < pending.size(); ++i) {
    Statement& statement = pending[i];
    find_loops(kernel, statement.body);
    find_loops(kernel, statement.otherwise);
    Block after;
    if (statement.is_loop()) {
      LoopFinder finder(kernel, block, statement, Statements(pending).subspan(i + 1));
      finder.run();
      after = std::move(finder.after);
    }
    block.push_back(std::move(statement));
    append(block, std::move(after));
  }
}

}  // namespace

void find_loops(Kernel& kernel) { find_loops(kernel, kernel.body); }

}  // namespace safetile::detail::port::lifter
