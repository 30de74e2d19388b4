#include "backends/cpu/orientation.hpp"

#include <algorithm>
#include <bit>

namespace safetile::detail::cpu {

using ir::Op;

int last_long_axis(const ir::Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

std::vector<int> source_axes(const Op& op, const ir::Shape& from, const ir::Shape& to) {
  std::vector<int> sources(from.size(), -1);
  int next = 0;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] == 1) continue;
    if (op.code == Opcode::permute) {
      sources[axis] = static_cast<int>(std::ranges::find(op.attributes.axes, axis) - op.attributes.axes.begin());
    } else if (op.code == Opcode::reshape) {
      while (to[next] == 1) ++next;
      sources[axis] = next++;
    } else {
      sources[axis] = axis;
    }
  }
  return sources;
}

std::vector<int> find_fastest_axes(const ir::Function& function, const ir::Specialization& specialization,
                                   const Fusion& fusion) {
  // Bit i: something that the value reads is contiguous along its axis i. A broadcast is cheap either way.
  std::vector<unsigned> wishes(function.types.size());
  const auto bit = [](int axis) { return axis < 0 ? 0U : 1U << axis; };
  const auto wish_of = [&](ir::Value operand) {
    return fusion.is_stored[operand] ? bit(last_long_axis(function.type(operand).shape)) : wishes[operand];
  };
  ir::walk(function.body, [&](const Op& op) {
    if (op.results.size() != 1 || op.code == Opcode::iota || op.code == Opcode::broadcast) return;
    const ir::Shape& shape = function.type(op.result()).shape;
    unsigned& wish = wishes[op.result()];
    if (ir::is_elementwise(op.code)) {
      for (const ir::Value operand : op.operands) wish |= wish_of(operand);
    } else if (op.code == Opcode::load) {
      const int axis = specialization.arguments[op.attributes.parameter].unit_axis;
      if (axis >= 0 && shape[axis] > 1) wish = bit(axis);
    } else if (op.code == Opcode::permute ||
               (op.code == Opcode::reshape && keeps_axes(function.type(op.operands[0]).shape, shape))) {
      const std::vector<int> sources = source_axes(op, function.type(op.operands[0]).shape, shape);
      for (int axis = 0; axis < std::ssize(sources); ++axis) {
        if ((wish_of(op.operands[0]) & bit(axis)) != 0) wish |= bit(sources[axis]);
      }
    } else {
      wish = bit(last_long_axis(shape));
    }
  });
  std::vector<int> axes;
  for (const unsigned wish : wishes) axes.push_back(std::has_single_bit(wish) ? std::countr_zero(wish) : -1);
  return axes;
}

}  // namespace safetile::detail::cpu
