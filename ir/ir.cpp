#include "ir/ir.hpp"

#include <utility>

namespace safetile::detail::ir {
namespace {

Values last(const Values& values, std::size_t count) {
  return {values.end() - static_cast<std::ptrdiff_t>(count), values.end()};
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const int extent : shape) count *= extent;
  return count;
}

std::vector<int> row_major_strides(const Shape& shape) {
  std::vector<int> strides(shape.size(), 1);
  for (int axis = static_cast<int>(shape.size()) - 2; axis >= 0; --axis) {
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  }
  return strides;
}

Value Function::add_value(Type type) {
  types.push_back(std::move(type));
  return static_cast<Value>(types.size()) - 1;
}

std::vector<const Op*> find_definitions(const Function& function) {
  std::vector<const Op*> definitions(function.types.size());
  walk(function.body, [&](const Op& op) {
    for (const Value result : op.results) definitions[result] = &op;
  });
  return definitions;
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.types.size());
  for (const Value value : function.body.yields) ++uses[value];
  walk(function.body, [&](const Op& op) {
    for (const Value value : op.operands) ++uses[value];
    for (const Block& region : op.regions) {
      for (const Value value : region.yields) ++uses[value];
    }
  });
  return uses;
}

bool contains(const Block& block, Opcode code) {
  bool found = false;
  walk(block, [&](const Op& op) { found = found || op.code == code; });
  return found;
}

bool is_movable(const Function& function, const Op& op) {
  const Effect effect = info(op.code).effect;
  return effect == Effect::none ||
         (effect == Effect::read && function.parameters[op.attributes.parameter].kind == ParameterKind::ref);
}

Values carried_initial(const Op& loop) { return last(loop.operands, loop.results.size()); }
Values carried_arguments(const Op& loop) { return last(loop.regions[0].arguments, loop.results.size()); }
Values carried_yields(const Op& loop) { return last(loop.regions[0].yields, loop.results.size()); }

}  // namespace safetile::detail::ir
