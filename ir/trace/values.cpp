// Traces the operations that compute a value.
#include <fmt/core.h>

#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {

using ir::Value;

Var convert(Operand operand, DType dtype, Extents shape, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().broadcast(tracer.read_as(operand, dtype), shape));
}

Var apply(Opcode code, DType dtype, std::initializer_list<Operand> operands, Location location) {
  Tracer& tracer = Tracer::current(location);
  const bool selects = code == Opcode::select;
  ir::Values values;
  for (const Operand& operand : operands) {
    values.push_back(tracer.read_as(operand, !selects ? compute_type(dtype) : values.empty() ? DType::boolean : dtype));
  }
  const Value result = tracer.builder().apply(code, std::move(values));
  return tracer.declare(ir::info(code).form == ir::Form::compare ? result : tracer.builder().cast(result, dtype));
}

Var cast(const Var& value, DType to, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.read_as(value, to));
}

Var bitcast(const Var& value, DType to, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().bitcast(tracer.read(value), to));
}

Var ceil_div(DType dtype, Operand a, Operand b, Location location) {
  Tracer& tracer = Tracer::current(location);
  const Value dividend = tracer.read_as(a, dtype);
  return tracer.declare(tracer.builder().ceil_div(dividend, tracer.read_as(b, dtype)));
}

Var iota(int extent, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().iota({extent}, 0));
}

Var reshape(const Var& value, Extents shape, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().reshape(tracer.read(value), shape));
}

Var permute(const Var& value, Extents axes, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().permute(tracer.read(value), axes));
}

Var mma(const Var& a, const Var& b, const Var& sum, Location location) {
  Tracer& tracer = Tracer::current(location);
  ir::Op op{.code = Opcode::mma, .operands = {tracer.read(a), tracer.read(b), tracer.read(sum)}};
  ir::Type type = tracer.builder().type(op.operands[2]);
  return tracer.declare(tracer.builder().make(std::move(op), std::move(type)));
}

Var program_id(int axis, Location location) {
  Tracer& tracer = Tracer::current(location);
  if (axis < 0 || axis >= max_rank)
    tracer.refuse(fmt::format("the grid has axes 0 to {}, and no axis {}", max_rank - 1, axis));
  return tracer.declare(tracer.builder().query(Opcode::program_id, -1, axis));
}

Var scalar_argument(int parameter) {
  Tracer& tracer = Tracer::current();
  ir::Builder& builder = tracer.builder();
  return tracer.declare(builder.make({.code = Opcode::argument, .attributes = {.parameter = parameter}},
                                     {builder.function().parameters[parameter].dtype}));
}

}  // namespace safetile::detail::trace
