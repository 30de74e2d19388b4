#include "fusion/emitter.hpp"

#include <algorithm>
#include <iterator>

#include "ir/diagnostics.hpp"

namespace safetile::detail::fusion {

void Emitter::add_axis(Expr variable, ir::Value origin, int length) {
  shape_.push_back(length);
  // An axis of one element has no variable.
  if (variable->kind == Kind::constant) variable = formulas_.unknown(DType::i64);
  spans_.push_back({variable, origin, length});
  if (length > 1) tile_axes_.push_back(variable);
}

void Emitter::set_indices(const Exprs& variables, const ir::Values& indices, const ir::Shape& shape) {
  for (const int length : shape) add_axis(formulas_.index(0), builder_.index(0), length);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i]->kind == Kind::variable) indices_[variables[i]] = whole(indices[i]);
  }
}

void Emitter::provide(const View& view, const Exprs& indices, std::function<ir::Value()> read) {
  sources_.push_back({view.storage, view.dtype, formulas_.address(view, indices), std::move(read)});
}

ir::Values Emitter::emit(const Exprs& formulas) {
  std::ranges::copy_if(nodes_of(formulas), std::back_inserter(reductions_),
                       [](Expr node) { return node->kind == Kind::reduction; });
  ir::Values values;
  for (const Expr formula : formulas) values.push_back(builder_.reshape(arrange(tile_of(formula), tile_axes_), shape_));
  return values;
}

const Emitter::Span* Emitter::span_of(Expr variable) const {
  const auto span = std::ranges::find(spans_, variable, &Span::variable);
  return span == spans_.end() ? nullptr : &*span;
}

Exprs Emitter::axes_of(Expr formula) const {
  const bool has_indices = std::ranges::any_of(formula->variables, [&](Expr v) { return indices_.contains(v); });
  Exprs axes;
  for (const Span& span : spans_) {
    if (span.length > 1 &&
        (formula->depends_on(span.variable) || (has_indices && std::ranges::count(tile_axes_, span.variable) > 0)))
      axes.push_back(span.variable);
  }
  return axes;
}

ir::Shape Emitter::shape_of(const Exprs& axes) const {
  ir::Shape shape;
  for (const Expr axis : axes) shape.push_back(axis == nullptr ? 1 : span_of(axis)->length);
  return shape;
}

// A null among `axes` is one of extent 1.
ir::Value Emitter::arrange(const Tile& tile, const Exprs& axes) {
  if (tile.axes.empty()) return builder_.broadcast(tile.value, shape_of(axes));
  std::vector<int> order;
  Exprs present = axes;
  for (Expr& axis : present) {
    const auto own = std::ranges::find(tile.axes, axis);
    if (own == tile.axes.end()) axis = nullptr;
    if (axis != nullptr) order.push_back(static_cast<int>(own - tile.axes.begin()));
  }
  ir::expect(order.size() == tile.axes.size(), "a fused tile has an axis that its use lacks");
  return builder_.broadcast(builder_.reshape(builder_.permute(tile.value, order), shape_of(present)), shape_of(axes));
}

Emitter::Tile Emitter::whole(ir::Value value) { return {builder_.reshape(value, shape_of(tile_axes_)), tile_axes_}; }

Emitter::Tile Emitter::tile_of(Expr formula) {
  if (const auto known = known_.find(formula); known != known_.end()) return known->second;
  Tile tile = compute(formula);
  return known_[formula] = std::move(tile);
}

Emitter::Tile Emitter::counter(const Span& span) {
  if (span.length == 1) return {span.origin};
  return {builder_.add(builder_.iota({span.length}, 0), span.origin), {span.variable}};
}

// The result keeps the order of an operand that has all of its axes, so that a loaded tile is not transposed twice.
Emitter::Tile Emitter::apply(Opcode code, const std::vector<Tile>& operands, DType result) {
  Exprs axes;
  for (const Span& span : spans_) {
    if (std::ranges::any_of(operands, [&](const Tile& tile) { return std::ranges::count(tile.axes, span.variable); }))
      axes.push_back(span.variable);
  }
  const auto widest = std::ranges::find(operands, axes.size(), [](const Tile& tile) { return tile.axes.size(); });
  if (widest != operands.end()) axes = widest->axes;
  ir::Values values;
  for (const Tile& operand : operands) values.push_back(arrange(operand, axes));
  if (code == Opcode::cast) return {builder_.cast(values[0], result), axes};
  return {code == Opcode::bitcast ? builder_.bitcast(values[0], result) : builder_.apply(code, values), axes};
}

// Scalars come first, so that a tile is added to once.
Emitter::Tile Emitter::sum_of(const Linear& linear) {
  Tile sum{builder_.index(linear.constant)};
  for (const bool is_tile : {false, true}) {
    for (const auto& [atom, factor] : linear.terms) {
      if (axes_of(atom).empty() == is_tile) continue;
      sum = apply(Opcode::add, {apply(Opcode::mul, {tile_of(atom), {builder_.index(factor)}}), sum});
    }
  }
  return sum;
}

Emitter::Tile Emitter::compute(Expr formula) {
  switch (formula->kind) {
    case Kind::constant: return constant(formula->dtype, static_cast<Bits>(formula->number));
    case Kind::argument: {
      const int parameter = stage_.add({.dtype = formula->dtype}, {.scalar = static_cast<int>(formula->number)});
      return {builder_.make({.code = Opcode::argument, .attributes = {.parameter = parameter}}, {formula->dtype})};
    }
    case Kind::variable:
      if (indices_.contains(formula)) return indices_.at(formula);
      ir::expect(span_of(formula) != nullptr, "a formula has a variable that nothing binds");
      return counter(*span_of(formula));
    case Kind::sum: return sum_of(Linear::of(formula));
    case Kind::load: return load(formula);
    case Kind::product:
      return tile_of(formulas_.mul(formulas_.cast(formula->args[0], formula->dtype),
                                   formulas_.cast(formula->args[1], formula->dtype)));
    case Kind::reduction: reduce(formula); return known_.at(formula);
    case Kind::running: return advance(formula->args[0]);
    case Kind::previous: ir::internal_error("a reduction's progress is wanted outside its loop");
    case Kind::operation: break;
  }
  const Expr first = formula->args[0];
  if (formula->is(Opcode::settle)) {
    const Tile tile = tile_of(first);
    return {as_stored(builder_, tile.value), tile.axes};
  }
  if (formula->is(Opcode::lt) && first->kind == Kind::sum && is_tame(first) && formula->args[1]->is_constant(0)) {
    // Two lines are compared, where their difference would be a whole tile.
    Linear left{first->number};
    Linear right;
    for (const auto& [atom, factor] : Linear::of(first).terms)
      (factor > 0 ? left : right).terms[atom] = std::abs(factor);
    return apply(Opcode::lt, {sum_of(left), sum_of(right)});
  }
  std::vector<Tile> operands;
  for (const Expr arg : formula->args) operands.push_back(tile_of(arg));
  return apply(formula->code, operands, formula->dtype);
}

}  // namespace safetile::detail::fusion
