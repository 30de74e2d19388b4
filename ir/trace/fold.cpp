// Traces reductions and scans. The IR's scan is inclusive and runs forwards; the other forms move elements around it.
#include <safetile/detail/trace_fold.hpp>

#include "ir/trace/positions.hpp"
#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {
namespace {

using ir::Builder;
using ir::Shape;
using ir::Value;
using ir::Values;

Value read_computable(Tracer& tracer, const Var& tile) {
  return tracer.read_as(tile, compute_type(tracer.builder().dtype(tracer.read(tile))));
}

Value before_fold(Builder& builder, const Fold& how, Value tile) {
  return how.reverse ? flipped(builder, tile, how.axis) : tile;
}

Value after_fold(Builder& builder, const Fold& how, Value result, Value identity) {
  if (!how.exclusive) return before_fold(builder, how, result);
  const Shape shape = builder.shape(result);
  const Value own = coordinate_along(builder, shape, how.axis);
  const Value turn = how.reverse ? builder.sub(builder.index(shape[how.axis] - 1), own) : own;
  const Value previous = pick_along(builder, result, how.axis, builder.sub(turn, builder.index(1)));
  return builder.select(builder.less(builder.index(0), turn), previous, identity);
}

}  // namespace

Var fold(const Fold& how, Opcode combiner, const Var& tile, DType result, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value input = before_fold(builder, how, read_computable(tracer, tile));
  const Value folded = builder.fold(how.code, combiner, input, how.axis);
  const Value identity = builder.definition(folded)->operands[1];
  return tracer.declare(builder.cast(after_fold(builder, how, folded, identity), result));
}

Vars fold(const Fold& how, Combiner combiner, const Vars& tiles, const Vars& identities, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  ir::Op op{.code = how.code, .attributes = {.axis = how.axis}};
  std::vector<DType> dtypes;
  std::vector<ir::Type> types;
  for (const Var& tile : tiles) {
    op.operands.push_back(before_fold(builder, how, read_computable(tracer, tile)));
    ir::Type& type = types.emplace_back(builder.type(op.operands.back()));
    if (how.code == Opcode::reduce) type.shape[how.axis] = 1;
    dtypes.push_back(type.dtype);
  }
  for (const Var& identity : identities) op.operands.push_back(tracer.read(identity));
  op.regions.push_back(tracer.combiner(dtypes, combiner));
  Vars results;
  for (const Value folded : builder.emit(std::move(op), types)) {
    results.push_back(tracer.declare(after_fold(builder, how, folded, tracer.read(identities[results.size()]))));
  }
  return results;
}

// Two plain reductions take fewer instructions than one over pairs.
Var find_extreme(Opcode extreme, const Var& tile, int axis, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value values = read_computable(tracer, tile);
  const Shape shape = builder.shape(values);
  Value wins = builder.apply(Opcode::eq, {values, builder.fold(Opcode::reduce, extreme, values, axis)});
  if (is_float(builder.dtype(values))) {
    // A NaN makes the extreme NaN, which equals nothing.
    wins = builder.apply(Opcode::bit_or, {wins, builder.apply(Opcode::ne, {values, values})});
  }
  const Value index = builder.cast(coordinate_along(builder, shape, axis), DType::i32);
  const Value candidates = builder.select(wins, index, builder.constant(DType::i32, shape[axis] - 1));
  return tracer.declare(builder.cast(builder.fold(Opcode::reduce, Opcode::min, candidates, axis), DType::i64));
}

}  // namespace safetile::detail::trace
