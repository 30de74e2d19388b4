#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// sum += scale * row * column, where only `row` differs along the lanes' first axis and only `column` along the second.
struct Product {
  Expr sum;
  Expr row;
  Expr column;
  Expr scale;
};

void add_factors(const Expr& expr, Exprs& factors) {
  if (expr->op != Op::mul) return factors.push_back(expr);
  for (const Expr& arg : expr->args) add_factors(arg, factors);
}

// The loop's one assignment, with the variables that lead to it put in their places.
std::optional<Statement> only_assignment(const Block& body) {
  if (body.empty() || body.size() > 12 || body.back().kind != Kind::assign) return std::nullopt;
  Statement update = body.back();
  for (auto earlier = body.rbegin() + 1; earlier != body.rend(); ++earlier) {
    if (earlier->kind != Kind::let || earlier->args[0]->op == Op::atomic) return std::nullopt;
    update.args[0] = substitute(update.args[0], earlier->id, earlier->args[0]);
  }
  return update;
}

class ProductRaiser {
 public:
  ProductRaiser(Kernel& kernel, bool tensor_cores) : kernel_(kernel), tensor_cores_(tensor_cores) {
    for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
      if (kernel.axes[axis].position >= 0 && kernel.axes[axis].count) free_axes_.push_back(axis);
    }
  }

  void run() {
    const Shapes shapes(kernel_);
    walk(kernel_.body, shapes);
    if (!has_raised_ || free_axes_.size() != 2) return;
    for (const int axis : free_axes_) set_lanes(kernel_, axis, has_doubles_ ? 64 : 128);
    kernel_.warps = 0;
  }

 private:
  std::optional<Product> match(const Statement& loop, const Shapes& shapes) const {
    const auto update = loop.kind == Kind::counted && loop.values.empty() && is_number(loop.args[2], 1)
                            ? only_assignment(loop.body)
                            : std::nullopt;
    if (!update) return std::nullopt;
    Expr next = update->args[0];
    if (next->op == Op::call && next->name == "fma") next = next->args[2] + next->args[0] * next->args[1];
    if (next->op != Op::add || size_of(next->type) < 4 || (!is_float(next->type) && next->type != Type::i32) ||
        contains(next, is_lane_exchange))
      return std::nullopt;
    const int side = is_variable(next->args[0], update->id) ? 0 : 1;
    if (!is_variable(next->args[side], update->id) || mentions(next->args[1 - side], update->id)) return std::nullopt;
    Product product{next->args[side], nullptr, nullptr, nullptr};
    Exprs factors;
    add_factors(next->args[1 - side], factors);
    for (const Expr& factor : factors) {
      const Shape shape = joined(shapes.of(factor), {1, 1});
      const bool reads_private = contains(
          factor, [&](const Expr& part) { return is_access(part) && kernel_.buffers[part->id].space == Space::local; });
      if ((shape[0] > 1 && shape[1] > 1) || reads_private) return std::nullopt;
      const bool is_scale = shape == Shape{1, 1} && !mentions(factor, loop.id) && !contains(factor, Op::load);
      Expr& part = is_scale ? product.scale : shape[1] > 1 ? product.column : product.row;
      part = part ? part * factor : factor;
    }
    const auto is_operand = [&](const Expr& part) { return part && shapes.varies(part) && mentions(part, loop.id); };
    return is_operand(product.row) && is_operand(product.column) ? std::optional(product) : std::nullopt;
  }

  Expr multiply(Expr a, Expr b, const Expr& sum) {
    Node node{.op = Op::mma, .type = sum->type};
    if (tensor_cores_ && sum->type == Type::f32) {
      const auto half_of = [](const Expr& side) {
        const bool is_guarded = side->op == Op::select && same(side->args[2], number(side->type, 0));
        const Expr& value = is_guarded ? side->args[1] : side;
        if (value->op != Op::cast || size_of(value->args[0]->type) != 2 || !is_float(value->args[0]->type))
          return Expr();
        return is_guarded ? select(side->args[0], value->args[0], number(value->args[0]->type, 0)) : value->args[0];
      };
      if (half_of(a) && half_of(b) && half_of(a)->type == half_of(b)->type) {
        a = half_of(a);
        b = half_of(b);
      } else {
        node.name = "tf32";
        kernel_.notes.emplace_back(
            "the operands of its matrix product are rounded to tf32, which keeps 10 bits of fraction");
      }
      kernel_.uses_tensor_cores = true;
    }
    node.args = {a, b, sum};
    return make(std::move(node));
  }

  bool raise(Statement& loop, const Product& product, Block& result) {
    const auto begin = as_integer(loop.args[0]);
    const auto end = as_integer(loop.args[1]);
    const bool is_one_step = free_axes_.size() != 2;
    if (is_one_step && (!begin || !end || *end - *begin < 4 || *end - *begin > 128)) return false;
    has_doubles_ |= product.sum->type == Type::f64;
    const std::int64_t depth = is_one_step ? *end - *begin : tensor_cores_ && !has_doubles_ ? 32 : 16;
    const Expr first = is_one_step ? loop.args[0] : kernel_.variable(loop.id);
    const auto operand = [&](const Expr& side, int position) {
      const Expr k = first + make({.op = Op::iota, .id = position, .bits = depth});
      const Expr value = substitute(side, loop.id, k);
      return is_one_step ? value : select(make(Op::lt, {k, loop.args[1]}), value, number(side->type, 0));
    };
    const Expr sum = product.scale ? kernel_.add_variable("products", product.sum->type) : product.sum;
    if (product.scale) result.push_back(let(sum, number(sum->type, 0)));
    Statement step = assign(sum, multiply(operand(product.row, 1), operand(product.column, 0), sum));
    for (const Statement& inner : loop.body) step.comment += inner.comment;
    loop.body = {step};
    loop.args[2] = index(depth);
    result.push_back(is_one_step ? std::move(step) : std::move(loop));
    if (product.scale) result.push_back(assign(product.sum, product.sum + product.scale * sum));
    return has_raised_ = true;
  }

  void walk(Block& block, const Shapes& shapes) {
    replace_each(block, [&](Statement statement, Block& result) {
      const auto product = match(statement, shapes);
      if (product && raise(statement, *product, result)) return;
      // An operand's mask must have the operand's shape, which only the edges of the grid promise.
      const bool is_edge =
          statement.kind == Kind::branch && kernel_.bounded_axis(conjuncts(statement.args[0]).at(0)) >= 0;
      if (is_edge || !shapes.diverges(statement)) {
        walk(statement.body, shapes);
        walk(statement.otherwise, shapes);
      }
      result.push_back(std::move(statement));
    });
  }

  Kernel& kernel_;
  bool tensor_cores_;
  std::vector<int> free_axes_;
  bool has_raised_ = false;
  bool has_doubles_ = false;
};

}  // namespace

void raise_products(Kernel& kernel, bool tensor_cores) {
  if (kernel.rank == 2) ProductRaiser(kernel, tensor_cores).run();
}

}  // namespace safetile::detail::port::lifter
