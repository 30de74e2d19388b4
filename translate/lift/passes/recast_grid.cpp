#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/grid.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// Whether the kernel uses two indices only as `outer * factor + inner`.
class Pairing {
 public:
  Pairing(const Kernel& kernel, const Expr& outer, const Expr& inner, const Expr& factor)
      : algebra_(kernel),
        outer_(algebra_.atom_of(outer->op, outer->id)),
        inner_(algebra_.atom_of(inner->op, inner->id)),
        factor_(algebra_.of(factor)) {
    visit_statements(kernel.body, [&](const Statement& statement) {
      const bool is_seen_through = statement.kind == Kind::let && algebra_.is_transparent(statement.id);
      for (const Expr& arg : statement.args) check(arg, !is_seen_through);
    });
  }

  bool holds = true;

 private:
  void test(const Polynomial& value) {
    const Polynomial slope = value.slope(inner_);
    holds &= value.slope(outer_) == slope * factor_ && !slope.mentions(inner_) && !slope.mentions(outer_);
  }

  // A sum that may wrap, or has too many terms, is one atom, which hides the indices in it.
  bool is_atom(const Expr& expr) {
    const auto atom = algebra_.of(expr).atom();
    return !expr->args.empty() && atom && same(algebra_.atom(*atom).expr, expr);
  }

  void check(const Expr& expr, bool is_whole) {
    const bool compares = is_comparison(expr) && expr->args[0]->type == Type::i64;
    if (compares) test(algebra_.of(expr->args[0]) - algebra_.of(expr->args[1]));
    const bool is_polynomial = is_wide_integer(expr->type) &&
                               (expr->args.empty() || expr->op == Op::add || expr->op == Op::sub ||
                                expr->op == Op::mul || expr->op == Op::negate || uncast(expr) != expr) &&
                               !is_atom(expr);
    if (is_whole && is_polynomial) test(algebra_.of(expr));
    for (const Expr& arg : expr->args) check(arg, !is_polynomial && !compares);
  }

  Algebra algebra_;
  int outer_;
  int inner_;
  Polynomial factor_;
};

void join_axes(Kernel& kernel) {
  for (const int outer : {1, 2}) {
    Axis& x = kernel.axes[0];
    Axis& y = kernel.axes[outer];
    if (y.lanes > 1 && (outer == 1 || kernel.axes[1].lanes == 1) &&
        Pairing(kernel, leaf(Op::thread, outer), leaf(Op::thread, 0), index(x.lanes)).holds && x.lanes > 1) {
      replace_leaf(kernel, Op::thread, outer, index(0));
      x.lanes *= std::exchange(y.lanes, 1);
      kernel.order_lanes({2, 1, 0});
    }
    if (uses(kernel.body, Op::block, outer) &&
        Pairing(kernel, leaf(Op::block, outer), leaf(Op::block, 0), x.programs).holds) {
      replace_leaf(kernel, Op::block, outer, index(0));
      x.programs = x.programs * std::exchange(y.programs, nullptr);
    }
  }
}

bool cooperates(const Kernel& kernel) {
  return contains(kernel.body, Kind::barrier) || contains(kernel.body, [&](const Expr& expr) {
    return expr->op == Op::warp || expr->op == Op::spread ||
           (is_access(expr) &&
            (kernel.buffers[expr->id].space == Space::shared || kernel.buffers[expr->id].is_volatile));
  });
}

// `threadIdx.x / 16` and `threadIdx.x % 16`, and nothing else of it, are two axes of threads.
void unflatten_threads(Kernel& kernel) {
  if (kernel.rank != 1 || kernel.axes[0].lanes == 1 || contains(kernel.body, Op::warp)) return;
  Algebra algebra(kernel);
  Kernel changed = kernel;
  std::int64_t width = 0;
  rewrite(changed.body, [&](const Expr& expr) {
    if ((expr->op != Op::div && expr->op != Op::rem) || expr->type != Type::i64 ||
        algebra.of(expr->args[0]) != algebra.of(leaf(Op::thread, 0)))
      return expr;
    const std::int64_t divisor = as_integer(expr->args[1]).value_or(0);
    if (width == 0 && divisor > 1 && divisor < kernel.axes[0].lanes && kernel.axes[0].lanes % divisor == 0)
      width = divisor;
    // Axis 2 stands in for the new axis 0.
    return width != 0 && divisor == width ? leaf(Op::thread, expr->op == Op::div ? 1 : 2) : expr;
  });
  remove_dead_code(changed);
  if (width == 0 || uses(changed.body, Op::thread, 0)) return;
  replace_leaf(changed, Op::thread, 2, leaf(Op::thread, 0));
  changed.axes[1].lanes = std::exchange(changed.axes[0].lanes, static_cast<int>(width)) / static_cast<int>(width);
  changed.order_lanes({2, 1, 0});
  kernel = std::move(changed);
}

// Threads that do not cooperate may change axes, to match the blocks that they are counted with.
void uncross_threads(Kernel& kernel) {
  const int lanes = kernel.axes[1].lanes;
  if (lanes == 1 || !uses(kernel.body, Op::block, 0) ||
      !Pairing(kernel, leaf(Op::block, 0), leaf(Op::thread, 1), index(lanes)).holds)
    return;
  rewrite(kernel.body, [](const Expr& expr) {
    return expr->op == Op::thread && expr->id < 2 ? leaf(Op::thread, 1 - expr->id) : expr;
  });
  std::swap(kernel.axes[0].lanes, kernel.axes[1].lanes);
  kernel.order_lanes({2, 1, 0});
}

// Takes the conditions `global(axis) < n` that guard all that the kernel does, and gives each n.
void take_bounds(const Kernel& kernel, Block& block, Algebra& algebra, int axis, Exprs& bounds) {
  const auto does_work = [&](const Statement& statement) {
    return std::ranges::any_of(written_buffers({&statement, 1}),
                               [&](int id) { return kernel.buffers[id].space == Space::global; });
  };
  const auto guard = std::ranges::find_if(block, does_work);
  if (guard == block.end() || guard->kind != Kind::branch || !guard->otherwise.empty() || guard + 1 != block.end())
    return;
  const Polynomial position = algebra.of(leaf(Op::global, axis));
  Exprs kept;
  for (const Expr& part : conjuncts(guard->args[0])) {
    const Expr condition = part->op == Op::variable ? algebra.definition(part->id) : part;
    const auto facts =
        condition && (condition->op == Op::lt || condition->op == Op::le) ? algebra.facts_of(condition) : std::nullopt;
    if (facts && algebra.varying_part(facts->front()) == position) {
      bounds.push_back(algebra.expr(position - facts->front() + 1));
    } else {
      kept.push_back(part);
    }
  }
  guard->args[0] = conjunction(kept);
  take_bounds(kernel, guard->body, algebra, axis, bounds);
}

Expr least(const Exprs& values) {
  Expr result = values.at(0);
  for (const Expr& value : values) result = make(Op::min, {result, value});
  return result;
}

// Gives whether the kernel's own conditions bound the axis.
bool merge_threads(Kernel& kernel, int axis, bool is_strided) {
  Axis& own = kernel.axes[axis];
  if (own.lanes > 1 && !Pairing(kernel, leaf(Op::block, axis), leaf(Op::thread, axis), index(own.lanes)).holds)
    return is_strided;
  replace_leaf(kernel, own.lanes > 1 ? Op::thread : Op::block, axis, leaf(Op::global, axis));
  replace_leaf(kernel, Op::block, axis, index(0));
  simplify(kernel);
  Algebra algebra(kernel);
  Exprs bounds;
  for (const Statement& statement : kernel.body) {
    if (statement.kind == Kind::let && same(statement.args[0], leaf(Op::global, axis)))
      own.index_name = kernel.variables[statement.id].name;
  }
  take_bounds(kernel, kernel.body, algebra, axis, bounds);
  const Expr launched = own.programs * index(own.lanes);
  const bool is_bounded = !bounds.empty();
  const auto is_covered = [&](const Expr& bound) {
    return algebra.of(ceil_div(bound, index(own.lanes))) == algebra.of(own.programs);
  };
  if (!is_strided || std::ranges::none_of(bounds, is_covered)) bounds.push_back(launched);
  own.count = least(bounds);
  return is_bounded || is_strided;
}

}  // namespace

bool uses(Statements block, Op op, int axis) {
  return contains(block, [&](const Expr& expr) { return expr->op == op && expr->id == axis; });
}

void replace_leaf(Kernel& kernel, Op op, int axis, const Expr& value) {
  rewrite(kernel.body, [&](const Expr& expr) { return expr->op == op && expr->id == axis ? value : expr; });
}

void recast_grid(Kernel& kernel, bool splits_indices) {
  join_axes(kernel);
  unflatten_threads(kernel);
  if (!cooperates(kernel)) uncross_threads(kernel);
  bool needs_grid = kernel.axes[0].programs->op != Op::grid;
  std::array<bool, 3> is_strided{};
  for (const int axis : {2, 1, 0}) is_strided[axis] = kernel.axes[axis].programs && unstride(kernel, axis);

  fold_by_ranges(kernel);
  simplify(kernel);

  // More blocks along an axis that the kernel ignores only repeat its stores, but atomics would count them.
  const bool counts_repeats = contains(kernel.body, [&](const Expr& expr) {
    return expr->op == Op::atomic && kernel.buffers[expr->id].space == Space::global;
  });
  const bool is_independent = !cooperates(kernel);
  for (int axis = 0; axis < 3; ++axis) {
    Axis& own = kernel.axes[axis];
    if (!uses(kernel.body, Op::block, axis)) {
      if (!counts_repeats) own.programs = nullptr;
      if (!counts_repeats && is_independent && !uses(kernel.body, Op::thread, axis)) own.lanes = 1;
      needs_grid |= own.programs != nullptr;
    } else {
      needs_grid |= !(is_independent ? merge_threads(kernel, axis, is_strided[axis]) : is_strided[axis]);
    }
  }
  kernel.order_lanes({2, 1, 0});
  simplify(kernel);
  kernel.needs_grid = needs_grid || contains(kernel.body, Op::grid);
  while (splits_indices && split_index(kernel)) simplify(kernel);
}

}  // namespace safetile::detail::port::lifter
