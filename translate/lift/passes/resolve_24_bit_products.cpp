#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

bool is_operand(const Expr& expr) { return is_named_cast(expr, low_24_cast); }

bool has_operand(const Expr& expr) { return std::ranges::any_of(expr->args, is_operand); }

// The products that reach an address by sums and products alone.
Exprs products_in_addresses(const Kernel& kernel) {
  std::map<int, Exprs> sources;
  visit_statements(kernel.body, [&](const Statement& statement) {
    if (!statement.sets_variable() && statement.kind != Kind::counted) return;
    for (const Expr& arg : statement.args) sources[statement.id].push_back(arg);
  });
  Exprs pending;
  visit(kernel.body, [&](const Expr& expr) {
    if (is_access(expr)) pending.push_back(expr->args[index_arg]);
  });
  Exprs products;
  while (!pending.empty()) {
    const Expr expr = uncast(pending.back());
    pending.pop_back();
    if (expr->op == Op::mul && has_operand(expr)) products.push_back(expr);
    Exprs parts;
    if (expr->op == Op::variable) parts.swap(sources[expr->id]);
    if (expr->op == Op::negate || (expr->op >= Op::add && expr->op <= Op::mul) || is_operand(expr)) parts = expr->args;
    pending.insert(pending.end(), parts.begin(), parts.end());
  }
  return products;
}

Expr low_24_bits(const Expr& value) {
  if (is_unsigned(value->type)) return make(Op::bit_and, {value, number(Type::u32, 0xffffff)});
  const Expr raised = make(Op::shl, {cast(Type::u32, value), number(Type::u32, 8)});
  return make(Op::shr, {named_cast(wrapping_cast, Type::i32, raised), number(Type::i32, 8)});
}

}  // namespace

void resolve_24_bit_products(Kernel& kernel) {
  if (!contains(kernel.body, is_operand)) return;
  Algebra algebra(kernel);
  const Exprs in_addresses = products_in_addresses(kernel);
  const auto fits = [&](const Expr& value) {
    const Interval range = algebra.range(algebra.of(value));
    const Op op = uncast(value)->op;
    return op == Op::block || op == Op::grid || (range.low >= 0 && range.high < 1 << 23);
  };
  const Rewriter resolved = [&](const Expr& expr) {
    if (is_operand(expr)) return fits(expr->args[0]) ? resolved(expr->args[0]) : low_24_bits(resolved(expr->args[0]));
    if (expr->op != Op::mul || !has_operand(expr)) return map_args(expr, resolved);
    if (std::ranges::any_of(in_addresses, [&](const Expr& product) { return same(product, expr); })) {
      return map_args(expr, [&](const Expr& arg) {
        return resolved(is_operand(arg) && !algebra.dependence(arg).on_data ? arg->args[0] : arg);
      });
    }
    // It wraps even if it is signed.
    return cast(expr->type, cast(Type::u32, resolved(expr->args[0])) * cast(Type::u32, resolved(expr->args[1])));
  };
  map_roots(kernel.body, resolved);
  simplify(kernel);
}

}  // namespace safetile::detail::port::lifter
