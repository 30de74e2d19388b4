#include "ir/access.hpp"

namespace safetile::detail::ir {

BlockAccess BlockAccess::of(const Op& op) {
  const Values& operands = op.operands;
  BlockAccess access{.axes = {}, .data = operands[operands.size() - 2], .mask = operands.back()};
  for (std::size_t first = 0; first + 2 < operands.size(); first += 4) {
    access.axes.push_back({operands[first], operands[first + 1], operands[first + 2], operands[first + 3]});
  }
  return access;
}

Values BlockAccess::operands() const {
  Values all;
  for (const AxisMap& axis : axes) all.insert(all.end(), {axis.origin, axis.step, axis.low, axis.high});
  all.insert(all.end(), {data, mask});
  return all;
}

IndexedAccess IndexedAccess::of(const Op& op) {
  IndexedAccess access{.indices = op.operands};
  const auto pop = [&] {
    const Value value = access.indices.back();
    access.indices.pop_back();
    return value;
  };
  access.mask = pop();
  access.data = pop();
  if (op.attributes.combine == Combine::compare_exchange) access.expected = pop();
  return access;
}

Values IndexedAccess::operands() const {
  Values all = indices;
  if (expected != no_value) all.push_back(expected);
  all.insert(all.end(), {data, mask});
  return all;
}

bool is_atomic_access(const Function& function, const Op& op) {
  return function.parameters[op.attributes.parameter].kind == ParameterKind::atomic &&
         op.attributes.bits != plain_access;
}

const Shape& accessed_shape(const Function& function, const Op& op) { return function.type(op.operands.back()).shape; }

}  // namespace safetile::detail::ir
