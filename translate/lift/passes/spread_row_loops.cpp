#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/combiner.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr int rows = 4;
constexpr int columns = 256;

// `x = combine(x, y)`, as an operation whose second operand is y.
Expr as_update(const Statement& statement) {
  const bool is_guarded = statement.kind == Kind::branch && statement.body.size() == 1 && statement.otherwise.empty();
  const Statement& update = is_guarded ? statement.body[0] : statement;
  if (update.kind != Kind::assign) return nullptr;
  const Expr& value = update.args[0];
  Expr next =
      as_extreme(is_guarded ? select(statement.args[0], value, leaf(Op::variable, update.id, value->type)) : value);
  if (reduction_by(next).empty()) return nullptr;
  if (is_variable(next->args[0], update.id)) return next;
  return is_variable(next->args[1], update.id) ? with_args(next, {next->args[1], next->args[0]}) : nullptr;
}

class Spreader {
 public:
  Spreader(Kernel& kernel, int axis) : kernel_(kernel), axis_(axis), algebra_(kernel) {}

  void run() {
    // A loop that stayed would run on a few lanes only.
    bool all_spread = true;
    bool gains = false;
    visit_statements(kernel_.body, [&](const Statement& statement) {
      if (!statement.is_loop()) return;
      all_spread &= can_spread(statement);
      gains |= walks_a_row(statement);
    });
    if (!all_spread || !gains) return;
    set_lanes(kernel_, axis_, rows);
    kernel_.rank = 2;
    kernel_.warps = rows;
    replace_all(kernel_.body, [&](Statement statement, Block& result) {
      if (statement.is_loop()) return spread(std::move(statement), result);
      result.push_back(std::move(statement));
    });
  }

 private:
  Polynomial slope_in(const Statement& loop, const Expr& access) {
    const Polynomial counter = algebra_.varying_part(algebra_.of(kernel_.variable(loop.id)));
    return counter.atom() ? algebra_.of(access->args[index_arg]).slope(*counter.atom()) : 0;
  }

  bool walks_a_row(const Statement& loop) {
    return loop.kind == Kind::counted && contains(loop.body, [&](const Expr& expr) {
      if (!is_access(expr)) return false;
      const Polynomial pitch = algebra_.of(expr->args[index_arg]).slope(algebra_.atom_of(Op::thread, axis_));
      return slope_in(loop, expr) == 1 && (pitch.degree() > 0 || pitch.content() >= columns / 2);
    });
  }

  // The turns must not depend on each other, but through reductions.
  bool can_spread(const Statement& loop) {
    if (loop.kind != Kind::counted || !loop.values.empty() || !is_number(loop.args[2], 1) ||
        !algebra_.is_invariant(loop.args[0]) || !algebra_.is_invariant(loop.args[1]) ||
        algebra_.range(algebra_.of(loop.args[1] - loop.args[0])).high < columns / 2)
      return false;
    // Only a term that differs from turn to turn becomes a whole row.
    const std::function<bool(const Expr&)> follows_counter = [&](const Expr& part) {
      const Expr value = part->op == Op::variable ? algebra_.definition(part->id) : nullptr;
      return is_variable(part, loop.id) || (value && contains(value, follows_counter));
    };
    return std::ranges::all_of(loop.body, [&](const Statement& statement) {
      if (const Expr update = as_update(statement)) {
        const int sum = update->args[0]->id;
        const auto uses_it = [&](const Statement& other) {
          return &other != &statement && (mentions({&other, 1}, sum) || assigned_variables({&other, 1}).contains(sum));
        };
        return contains(update->args[1], follows_counter) && !mentions(update->args[1], sum) &&
               std::ranges::none_of(loop.body, uses_it);
      }
      if (statement.kind != Kind::effect) return statement.kind == Kind::let;
      const Expr& store = statement.args[0];
      const Polynomial position = algebra_.of(store->args[index_arg]);
      const Dependence row = algebra_.dependence(position - algebra_.of(kernel_.variable(loop.id)));
      return !row.on_turn && !row.on_data && !contains(loop.body, [&](const Expr& other) {
        return is_access(other) && other->id == store->id && algebra_.of(other->args[index_arg]) != position;
      });
    });
  }

  void spread(Statement loop, Block& result) {
    Block after;
    replace_each(loop.body, [&](Statement statement, Block& body) {
      const Expr update = as_update(statement);
      if (!update) return body.push_back(std::move(statement));
      const Expr& total = update->args[0];
      const std::string reduction = reduction_by(update);
      const Expr parts = kernel_.add_variable(kernel_.variables[total->id].name + "_parts", total->type);
      result.push_back(
          let(parts, is_idempotent(reduction) ? total : number(total->type, update->op == Op::mul ? 1 : 0)));
      body.push_back(assign(parts, with_args(update, {parts, update->args[1]})));
      const Expr folded = make({.op = Op::fold, .type = total->type, .args = {parts}, .id = 1, .name = reduction});
      after.push_back(assign(total, is_idempotent(reduction) ? folded : with_args(update, {total, folded})));
    });
    const Expr counter = kernel_.variable(loop.id);
    const Expr first = kernel_.add_variable(kernel_.variables[loop.id].name + "_first", Type::i64);
    Block body;
    body.push_back(let(counter, first + make({.op = Op::iota, .id = 1, .bits = columns})));
    body.push_back(branch(make(Op::lt, {counter, loop.args[1]}), std::move(loop.body)));
    loop.body = std::move(body);
    loop.id = first->id;
    loop.args[2] = index(columns);
    result.push_back(std::move(loop));
    append(result, std::move(after));
  }

  Kernel& kernel_;
  int axis_;
  Algebra algebra_;
};

}  // namespace

void spread_row_loops(Kernel& kernel) {
  const auto axis = std::ranges::find(kernel.axes, 0, &Axis::position);
  if (kernel.rank != 1 || !axis->count || contains(kernel.body, Kind::declare) || contains(kernel.body, Op::atomic))
    return;
  Spreader(kernel, static_cast<int>(axis - kernel.axes.begin())).run();
}

}  // namespace safetile::detail::port::lifter
