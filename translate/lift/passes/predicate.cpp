#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

class Predicator {
 public:
  explicit Predicator(Kernel& kernel) : kernel_(kernel), algebra_(kernel), shapes_(kernel) {}

  void walk(Block& block, const Exprs& mask) {
    // What a barrier's comment says is gone with it.
    std::erase_if(block, [](const Statement& statement) { return statement.kind == Kind::barrier; });
    replace_each(block, [&](Statement statement, Block& result) {
      const bool is_edge_branch =
          statement.kind == Kind::branch && kernel_.bounded_axis(conjuncts(statement.args[0]).at(0)) >= 0;
      if (is_edge_branch || shapes_.diverges(statement)) {
        return statement.kind == Kind::branch ? flatten(std::move(statement), mask, result)
                                              : repeat(std::move(statement), mask, result);
      }
      for (Expr& arg : statement.args) arg = masked(arg, mask);
      if (statement.kind == Kind::let) variable_depths_[statement.id] = mask.size();
      if (statement.kind == Kind::declare) array_depths_[statement.id] = mask.size();
      if (statement.kind == Kind::assign) {
        const Expr applies = since(mask, variable_depths_.at(statement.id));
        if (statement.args[0]->op == Op::atomic) statement.args[0] = named("old", statement.args[0], result);
        statement.args[0] = select(applies, statement.args[0], kernel_.variable(statement.id));
      }
      const auto is_edge = [&](const Expr& part) { return kernel_.bounded_axis(part) >= 0; };
      if (statement.kind == Kind::check &&
          !(algebra_.is_invariant(statement.args[0]) && std::ranges::all_of(mask, is_edge)))
        statement.args[0] = make(Op::either, {invert(conjunction(mask)), statement.args[0]});
      const bool is_skipped = is_worth_skipping(statement, mask);
      const bool was_tested = std::exchange(is_tested_, is_tested_ || is_skipped);
      walk(statement.body, mask);
      walk(statement.otherwise, mask);
      is_tested_ = was_tested;
      result.push_back(is_skipped ? branch(any_of(conjunction(mask)), {std::move(statement)}) : std::move(statement));
    });
  }

 private:
  static Expr any_of(const Expr& mask) {
    return make({.op = Op::fold, .type = Type::boolean, .args = {mask}, .name = "reduce_any"});
  }

  // A long loop that one thread of the grid runs.
  bool is_worth_skipping(const Statement& loop, const Exprs& mask) {
    if (is_tested_ || loop.kind != Kind::counted || std::ranges::all_of(loop.args, [](const Expr& bound) {
      return as_integer(bound) || contains(bound, Op::fold);
    }))
      return false;
    return std::ranges::any_of(
        mask, [&](const Expr& part) { return part->op == Op::eq && algebra_.dependence(part).on_block; });
  }

  static Expr since(const Exprs& mask, std::size_t depth) {
    return conjunction({mask.begin() + static_cast<std::ptrdiff_t>(depth), mask.end()});
  }

  static Exprs with(Exprs mask, const Expr& condition) {
    for (const Expr& part : conjuncts(condition)) mask.push_back(part);
    return mask;
  }

  Expr named(const std::string& name, const Expr& value, Block& result) {
    const Expr variable = kernel_.add_variable(name, value->type, true);
    result.push_back(let(variable, value));
    return variable;
  }

  bool depends_on(const Expr& position, int axis) const {
    const int along = kernel_.axes[axis].position;
    return contains(position, [&](const Expr& part) {
      if (part->op != Op::variable && part->op != Op::global && !is_lane_exchange(part)) return false;
      const Shape shape = shapes_.of(part);
      return along >= 0 && !shape.empty() && shape[along] > 1;
    });
  }

  Expr mask_of(const Expr& access, Exprs mask) {
    const Buffer& buffer = kernel_.buffers[access->id];
    const Expr& position = access->args[index_arg];
    if (buffer.space == Space::local)
      return access->op == Op::load ? truth(true) : since(mask, array_depths_.at(access->id));
    if (access->op == Op::load && buffer.space == Space::shared) {
      const Interval reach = algebra_.range(algebra_.of(position));
      if (reach.low >= 0 && reach.high < buffer.size) return truth(true);
    }
    // Each program has a live lane along each axis, so a load need not ask about an axis that it ignores.
    std::erase_if(mask, [&](const Expr& part) {
      const int axis = kernel_.bounded_axis(part);
      return axis >= 0 && (kernel_.axes[axis].lanes == 1 || (access->op == Op::load && !depends_on(position, axis)));
    });
    return conjunction(mask);
  }

  Expr masked(const Expr& expr, const Exprs& mask) {
    Exprs args;
    for (const Expr& arg : expr->args) {
      const bool is_arm = has_arms(expr) && !args.empty();
      const bool if_true = expr->op != Op::either && args.size() == 1;
      args.push_back(is_arm && contains(arg, Op::load) ? masked(arg, with(mask, if_true ? args[0] : invert(args[0])))
                                                       : masked(arg, mask));
    }
    if (is_access(expr)) args[mask_arg] = mask_of(expr, mask);
    if (expr->op == Op::warp && expr->name == "ballot") args[0] = both(conjunction(mask), args[0]);
    if (expr->op == Op::fold && expr->id < 0) args[0] = select(conjunction(mask), args[0], number(expr->type, 0));
    // The load's padding does what the selection did.
    if (expr->op == Op::select && args[1]->op == Op::load && args[2]->op == Op::constant &&
        kernel_.buffers[args[1]->id].space == Space::global && expr->args[1]->op == Op::load &&
        same(args[1]->args[data_arg], number(expr->type, 0)))
      return with_args(args[1], {args[1]->args[mask_arg], args[2], args[1]->args[index_arg]});
    return with_args(expr, std::move(args));
  }

  // Bounds stay apart from each other, since a view's extent may make one of them needless.
  Exprs entered(Exprs mask, const Expr& condition, Block& result) {
    Expr rest = truth(true);
    for (const Expr& part : conjuncts(condition)) {
      const Expr& bare = part->op == Op::invert ? part->args[0] : part;
      const bool is_fixed_name = bare->op == Op::variable && algebra_.definition(bare->id);
      if (is_fixed_name || (is_comparison(part) && algebra_.facts_of(part) && !contains(part, Op::load))) {
        mask.push_back(part);
      } else {
        rest = both(rest, masked(part, with(mask, rest)));
      }
    }
    if (!is_number(rest, 1)) mask.push_back(named("active", rest, result));
    return mask;
  }

  Expr joined_store(const Statement& choice, const Expr& condition, const Exprs& mask) {
    const auto only_store = [](const Block& side) {
      return side.size() == 1 && side[0].kind == Kind::effect && side[0].args[0]->op == Op::store;
    };
    if (!only_store(choice.body) || !only_store(choice.otherwise)) return nullptr;
    const Expr& a = choice.body[0].args[0];
    const Expr& b = choice.otherwise[0].args[0];
    if (a->id != b->id || !same(a->args[index_arg], b->args[index_arg]) || contains(a->args[index_arg], Op::load))
      return nullptr;
    return with_args(a,
                     {mask_of(a, mask), select(condition, a->args[data_arg], b->args[data_arg]), a->args[index_arg]});
  }

  void flatten(Statement choice, const Exprs& mask, Block& result) {
    const Exprs taken = entered(mask, choice.args[0], result);
    walk(choice.body, taken);
    walk(choice.otherwise, with(mask, invert(since(taken, mask.size()))));
    // Both sides of `if (c) a[i] = x; else a[i] = y;` are one store.
    if (const Expr store = joined_store(choice, since(taken, mask.size()), mask)) {
      result.push_back(effect(store));
      result.back().comment = choice.body[0].comment + choice.otherwise[0].comment;
      return;
    }
    append(result, std::move(choice.body));
    append(result, std::move(choice.otherwise));
  }

  void repeat(Statement loop, const Exprs& mask, Block& result) {
    const Expr live = kernel_.add_variable("live", Type::boolean);
    result.push_back(let(live, both(conjunction(mask), masked(loop.args[0], mask))));
    const Exprs inner = with(mask, live);
    walk(loop.body, inner);
    loop.body.push_back(assign(live, both(live, masked(loop.args[0], inner))));
    loop.args[0] = any_of(live);
    result.push_back(std::move(loop));
  }

  Kernel& kernel_;
  Algebra algebra_;
  Shapes shapes_;
  bool is_tested_ = false;  ///< Some lane is known to be live.
  std::map<int, std::size_t> variable_depths_;
  std::map<int, std::size_t> array_depths_;
};

}  // namespace

void predicate(Kernel& kernel) { Predicator(kernel).walk(kernel.body, {}); }

}  // namespace safetile::detail::port::lifter
