#include "translate/lift/ir/shapes.hpp"

#include <algorithm>

namespace safetile::detail::port::lifter {
namespace {

Shape line(int rank, int position, int extent) {
  if (position < 0 || extent == 1) return {};
  Shape shape(rank, 1);
  shape[position] = extent;
  return shape;
}

Shape find(const std::map<int, Shape>& shapes, int id) {
  const auto found = shapes.find(id);
  return found == shapes.end() ? Shape{} : found->second;
}

}  // namespace

Shape joined(Shape a, const Shape& b) {
  if (a.empty()) return b;
  for (std::size_t i = 0; i < b.size(); ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

Shapes::Shapes(const Kernel& kernel) : kernel_(kernel) {
  while (std::exchange(has_grown_, false)) walk(kernel.body);
}

Shape Shapes::of_array(int buffer) const { return find(arrays_, buffer); }

Shape Shapes::of(const Expr& expr) const {
  switch (expr->op) {
    case Op::variable: return find(variables_, expr->id);
    case Op::thread:
    case Op::global: return line(kernel_.rank, kernel_.axes[expr->id].position, kernel_.axes[expr->id].lanes);
    case Op::iota: return line(kernel_.rank, expr->id, static_cast<int>(expr->bits));
    case Op::warp:
    case Op::spread:
    case Op::mma: return kernel_.lanes();
    case Op::fold: {
      Shape shape = expr->id < 0 ? Shape{} : of(expr->args[0]);
      if (!shape.empty()) shape[expr->id] = 1;
      return shape;
    }
    default: break;
  }
  Shape shape;
  for (const Expr& arg : expr->args) shape = joined(shape, of(arg));
  if (!is_access(expr)) return shape;
  // An atomic happens once for each thread, unless it is marked as one thread's.
  if (expr->op == Op::atomic && expr->bits == 0) return kernel_.lanes();
  if (kernel_.buffers[expr->id].space == Space::local) return joined(shape, of_array(expr->id));
  for (const Run& run : expr->runs) shape = joined(shape, line(kernel_.rank, run.position, run.extent));
  for (const Guard& guard : guards_) {
    if (guard.masks_every_load) shape = joined(shape, guard.shape);
  }
  return shape;
}

bool Shapes::diverges(const Statement& statement) const {
  return (statement.kind == Kind::branch || statement.is_loop()) &&
         std::ranges::any_of(statement.args,
                             [&](const Expr& arg) { return varies(arg) || varying_conditions_.contains(arg); });
}

void Shapes::grow(std::map<int, Shape>& shapes, int id, Shape shape, std::size_t declared_depth) {
  for (std::size_t depth = declared_depth; depth < guards_.size(); ++depth) shape = joined(shape, guards_[depth].shape);
  shape = joined(shape, shapes[id]);
  has_grown_ |= shape != shapes[id];
  shapes[id] = std::move(shape);
}

void Shapes::walk(const Block& block) {
  for (const Statement& statement : block) {
    Shape shape;
    for (const Expr& arg : statement.args) shape = joined(shape, of(arg));
    if (statement.kind == Kind::let || statement.kind == Kind::counted) variable_depths_[statement.id] = guards_.size();
    if (statement.kind == Kind::declare) array_depths_[statement.id] = guards_.size();
    if (statement.sets_variable() || statement.kind == Kind::counted)
      grow(variables_, statement.id, shape, variable_depths_[statement.id]);
    if (statement.kind == Kind::effect && kernel_.buffers[statement.args[0]->id].space == Space::local)
      grow(arrays_, statement.args[0]->id, shape, array_depths_[statement.args[0]->id]);
    if (statement.kind != Kind::branch && !statement.is_loop()) continue;
    for (const Expr& arg : statement.args) {
      if (varies(arg) && contains(arg, Op::load)) varying_conditions_.insert(arg);
    }
    const bool is_edge = statement.kind == Kind::branch &&
                         std::ranges::all_of(conjuncts(statement.args[0]),
                                             [&](const Expr& part) { return kernel_.bounded_axis(part) >= 0; });
    guards_.push_back({shape, !is_edge});
    walk(statement.body);
    walk(statement.otherwise);
    guards_.pop_back();
  }
}

}  // namespace safetile::detail::port::lifter
