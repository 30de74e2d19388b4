#include "backends/gpu/lanes/expressions.hpp"

#include <set>

#include "ir/builder.hpp"

namespace safetile::detail::gpu {

using ir::Op;
using ir::Value;

Expressions::Expressions(const ir::Function& function)
    : function_(function), definitions_(ir::find_definitions(function)) {}

Value Expressions::source(Value value) const {
  const Op* op = definitions_[value];
  if (op == nullptr || (op->code != Opcode::broadcast && op->code != Opcode::reshape)) return value;
  const ir::Shape& shape = function_.type(value).shape;
  const bool lines_up = ir::broadcast_shapes(function_.type(op->operands[0]).shape, shape) == shape;
  return lines_up ? source(op->operands[0]) : value;
}

const Op* Expressions::made_by(Value value, Opcode code) const {
  const Op* op = maker(value);
  return op != nullptr && op->code == code ? op : nullptr;
}

std::optional<Bits> Expressions::constant(Value value) const {
  const Op* op = made_by(value, Opcode::constant);
  return op == nullptr ? std::nullopt : std::optional(op->attributes.bits);
}

ir::Values Expressions::conjuncts(Value mask) const {
  ir::Values found;
  std::set<Value> seen;
  for (ir::Values waiting{mask}; !waiting.empty();) {
    const Value value = source(waiting.back());
    waiting.pop_back();
    if (!seen.insert(value).second) continue;
    if (const Op* both = made_by(value, Opcode::bit_and)) {
      waiting.insert(waiting.end(), both->operands.begin(), both->operands.end());
    } else {
      found.push_back(value);
    }
  }
  return found;
}

}  // namespace safetile::detail::gpu
