#include "jit/uses.hpp"

#include <algorithm>

#include "ir/access.hpp"

namespace safetile::detail {
namespace {

using Definitions = std::vector<const ir::Op*>;

bool is_constant(const Definitions& definitions, ir::Value value, Bits bits) {
  const ir::Op* op = definitions[value];
  while (op != nullptr && (op->code == Opcode::broadcast || op->code == Opcode::reshape)) {
    op = definitions[op->operands[0]];
  }
  return op != nullptr && op->code == Opcode::constant && op->attributes.bits == bits;
}

bool stores_whole_tile(const ir::Function& function, const Definitions& definitions, const ir::Op& op) {
  if (op.code != Opcode::store) return false;
  const ir::BlockAccess access = ir::BlockAccess::of(op);
  const int parameter = op.attributes.parameter;
  for (int axis = 0; axis < std::ssize(access.axes); ++axis) {
    const ir::AxisMap& map = access.axes[axis];
    const ir::Op* const high = definitions[map.high];
    const bool to_the_end = high != nullptr && high->code == Opcode::owned_extent &&
                            high->attributes.parameter == parameter && high->attributes.axis == axis &&
                            ir::accessed_shape(function, op)[axis] == function.parameters[parameter].extents[axis];
    if (!to_the_end || !is_constant(definitions, map.origin, 0) || !is_constant(definitions, map.low, 0)) return false;
  }
  return is_constant(definitions, access.mask, 1);
}

}  // namespace

std::vector<Use> find_uses(const ir::Function& traced) {
  std::vector<const ir::Op*> first_access(traced.parameters.size());
  ir::walk(traced.body, [&](const ir::Op& op) {
    const ir::Form form = ir::info(op.code).form;
    if (form != ir::Form::block_access && form != ir::Form::indexed_access) return;
    if (first_access[op.attributes.parameter] == nullptr) first_access[op.attributes.parameter] = &op;
  });

  std::vector<Use> uses;
  for (const Parameter& parameter : traced.parameters) {
    uses.push_back(parameter.kind == ParameterKind::ref ? Use::read : Use::update);
  }
  const Definitions definitions = ir::find_definitions(traced);
  for (const ir::Op& op : traced.body.ops) {
    if (stores_whole_tile(traced, definitions, op) && first_access[op.attributes.parameter] == &op) {
      uses[op.attributes.parameter] = Use::overwrite;
    }
  }
  return uses;
}

std::vector<bool> find_loop_counts(const ir::Function& traced) {
  const Definitions definitions = ir::find_definitions(traced);
  std::vector<bool> is_count(traced.parameters.size());
  std::vector<bool> is_seen(definitions.size());
  ir::Values waiting;
  ir::walk(traced.body, [&](const ir::Op& op) {
    if (op.code == Opcode::for_loop) waiting.push_back(op.operands[0]);
  });
  while (!waiting.empty()) {
    const ir::Value value = waiting.back();
    const ir::Op* const op = definitions[value];
    waiting.pop_back();
    if (op == nullptr || is_seen[value] || is_float(traced.type(value).dtype)) continue;
    is_seen[value] = true;
    if (op->code == Opcode::argument) is_count[op->attributes.parameter] = true;
    if (ir::is_elementwise(op->code)) waiting.insert(waiting.end(), op->operands.begin(), op->operands.end());
  }
  return is_count;
}

}  // namespace safetile::detail
