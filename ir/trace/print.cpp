// Traces st::print into a printf format and 64-bit operands, so that a back end needs to know no element type.
#include <safetile/print.hpp>

#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {
namespace {

// With enough digits to tell each value of the type from its neighbours.
const char* conversion_for(DType dtype) {
  if (!is_float(dtype)) return dtype == DType::u64 ? " %llu" : " %lld";
  return dtype == DType::f64 ? " %.17g" : dtype == DType::f32 ? " %.9g" : " %.6g";
}

DType widest(DType dtype) { return is_float(dtype) ? DType::f64 : dtype == DType::u64 ? dtype : DType::i64; }

}  // namespace

void print(std::string_view label, const Vars& values, const std::optional<Var>& mask, Location location) {
  Tracer& tracer = Tracer::current(location);
  ir::Builder& builder = tracer.builder();
  std::string format = ": ";
  for (const char letter : label) {
    if (letter != '\0') format.append(letter == '%' ? 2 : 1, letter);
  }
  ir::Values operands;
  for (const Var& var : values) {
    const ir::Value value = tracer.read(var);
    format += conversion_for(builder.dtype(value));
    operands.push_back(builder.cast(value, widest(builder.dtype(value))));
  }
  operands.push_back(mask ? tracer.read(*mask) : builder.boolean(true));
  const ir::Shape shape = builder.broadcast_together(operands);

  std::string element;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    element += axis == 0 ? ", element (%lld" : ", %lld";
    operands.insert(operands.begin() + axis, builder.iota(shape, axis));
  }
  if (!shape.empty()) element += ')';
  builder.append({.code = Opcode::print, .operands = operands, .attributes = {.text = element + format + '\n'}});
}

}  // namespace safetile::detail::trace
