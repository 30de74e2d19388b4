#include "backends/cpu/reader.hpp"

#include <algorithm>

#include "backends/cpu/arithmetic.hpp"
#include "ir/access.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::cpu {
namespace {

using ir::Op;
using ir::Value;

bool is_one(Reg value) { return value == Code::integer(value, 1); }

// The lanes' addresses, from the first one's and the distance between them.
Reg spread(Code& code, DType dtype, Reg first, Reg distance, int lanes) {
  if (lanes == 1 || is_one(distance)) return first;
  return code.offset(dtype, first, code.mul(code.ramp(code.index(0), lanes), distance));
}

// The position in an operand whose axis i follows axis `sources[i]` of the result, or stays at 0 for -1.
Position follow(const Code& code, const Position& position, const std::vector<int>& sources) {
  Position followed;
  for (int axis = 0; axis < std::ssize(sources); ++axis) {
    followed.at[axis] = sources[axis] < 0 ? code.index(0) : position.at[sources[axis]];
    if (sources[axis] >= 0 && sources[axis] == position.axis) {
      followed.axis = axis;
      followed.lanes = position.lanes;
    }
  }
  return followed;
}

// Whether `element` is in [low, high), but for the ends that are proved.
Reg within(Code& code, const Op& access, int axis, Reg element, Reg low, Reg high) {
  Reg inside = code.boolean(true);
  if ((access.attributes.proved_low >> axis & 1) == 0) inside = code.compare(LLVMIntSGE, element, low);
  if ((access.attributes.proved_high >> axis & 1) == 0)
    inside = code.both(inside, code.compare(LLVMIntSLT, element, high));
  return inside;
}

Reg element_exists(const Frame& frame, const Op& access, int axis, Reg element) {
  Code& code = frame.code;
  const ir::AxisMap map = ir::BlockAccess::of(access).axes[axis];
  Reg coordinate = code.add(frame.scalars[map.origin], code.mul(element, frame.scalars[map.step]));
  return within(code, access, axis, coordinate, frame.scalars[map.low], frame.scalars[map.high]);
}

}  // namespace

Reg address_in_tile(Code& code, Reg base, const ir::Type& type, const Position& position) {
  const std::vector<int> strides = ir::row_major_strides(type.shape);
  for (int axis = 0; axis < type.rank(); ++axis) {
    base = code.offset(type.dtype, base, code.binary(LLVMMul, position.at[axis], strides[axis]));
  }
  return position.lanes == 1 ? base
                             : spread(code, type.dtype, base, code.index(strides[position.axis]), position.lanes);
}

Reg is_wholly_inside(const Frame& frame, const Op& access) {
  Code& code = frame.code;
  const ir::Shape& shape = ir::accessed_shape(frame.function, access);
  const ir::BlockAccess operands = ir::BlockAccess::of(access);
  // Up to this step, coordinates that start inside a tensor cannot wrap, so the two ends speak for the rest.
  Reg safe_step = code.index((std::int64_t{1} << 60) / ir::max_tile_elements);
  Reg inside = code.boolean(true);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    inside = code.both(inside, code.compare(LLVMIntULT, frame.scalars[operands.axes[axis].step], safe_step));
    for (const int end : {0, shape[axis] - 1}) {
      inside = code.both(inside, element_exists(frame, access, axis, code.index(end)));
    }
  }
  return inside;
}

Reg Reader::read(Value value, const Position& position) {
  const ir::Type& type = frame_.function.type(value);
  if (type.is_scalar()) return frame_.scalars[value];
  Reg& known = known_[{value, position}];
  if (known != nullptr) return known;
  if (const Op* op = frame_.fused(value)) return known = compute(*op, position);
  return known = code_.load(type.dtype, address_in_tile(code_, frame_.home(value), type, position), position.lanes);
}

Reg Reader::compute(const Op& op, const Position& position) {
  switch (ir::info(op.code).form) {
    case ir::Form::leaf: return compute_leaf(op, position);
    case ir::Form::rearrange: return compute_rearranged(op, position);
    case ir::Form::block_access:
    case ir::Form::indexed_access: {
      const Target source = target(op, position);
      Reg pad = frame_.scalars[op.operands[op.operands.size() - 2]];
      return code_.load(frame_.dtype(op.result()), source.pointer, position.lanes, source.mask, pad);
    }
    default: return compute_elementwise(op, position);
  }
}

Reg Reader::compute_leaf(const Op& op, const Position& position) {
  const ir::Attributes& attributes = op.attributes;
  switch (op.code) {
    case Opcode::constant: return code_.constant(frame_.dtype(op.result()), attributes.bits);
    case Opcode::program_id: return frame_.program[attributes.axis];
    case Opcode::grid_extent: return frame_.grid[attributes.axis];
    case Opcode::extent: return frame_.arguments[attributes.parameter].extents[attributes.axis];
    case Opcode::argument: return frame_.arguments[attributes.parameter].scalar;
    case Opcode::iota: {
      if (attributes.axis != position.axis) return position.at[attributes.axis];
      Reg ramp = code_.ramp(position.at[position.axis], position.lanes);
      ramps_[ramp] = position.at[position.axis];
      return ramp;
    }
    default: ir::internal_error("the CPU lowering met a partition that is not bound");
  }
}

Reg Reader::compute_elementwise(const Op& op, const Position& position) {
  const auto apply = [&](const Regs& operands) {
    return emit_elementwise(code_, op.code, frame_.dtype(op.result()), frame_.dtype(op.operands.back()), operands);
  };
  Regs operands;
  for (const Value operand : op.operands) operands.push_back(read(operand, position));
  Reg result = apply(operands);
  if (op.code == Opcode::add && lanes_of(operands[0]) == 1) std::swap(operands[0], operands[1]);
  if ((op.code == Opcode::add || op.code == Opcode::sub) && ramps_.contains(operands[0]) &&
      lanes_of(operands[1]) == 1) {
    ramps_[result] = apply({ramps_[operands[0]], operands[1]});
  }
  return result;
}

Reg Reader::compute_rearranged(const Op& op, const Position& position) {
  const Value tile = op.operands[0];
  const ir::Type& type = frame_.function.type(op.result());
  if (frame_.shape(tile).empty()) return frame_.scalars[tile];
  if (op.code == Opcode::extract) {
    Reg positions = read(op.operands[1], position);
    Reg first = ramps_.contains(positions) ? ramps_[positions] : positions;
    return code_.load(type.dtype, code_.offset(type.dtype, frame_.home(tile), first), lanes_of(positions));
  }
  if (op.code == Opcode::reshape && !keeps_axes(frame_.shape(tile), type.shape)) {
    return code_.load(type.dtype, address_in_tile(code_, frame_.home(tile), type, position), position.lanes);
  }
  return read(tile, follow(code_, position, source_axes(op, frame_.shape(tile), type.shape)));
}

Target Reader::target(const Op& op, const Position& position) {
  return ir::info(op.code).form == ir::Form::block_access ? block_target(op, position) : indexed_target(op, position);
}

Reg Reader::is_inside(const Op& op, int axis, const Position& position) {
  const ir::AxisMap map = ir::BlockAccess::of(op).axes[axis];
  if (axis != position.axis) return element_exists(frame_, op, axis, position.at[axis]);
  if (!is_one(frame_.scalars[map.step])) {
    return element_exists(frame_, op, axis, code_.ramp(position.at[axis], position.lanes));
  }
  // Counted from the tile's origin the bounds fit 32 bits, which halves the work for each lane.
  const auto local = [&](Value bound) {
    Reg distance = code_.intrinsic("llvm.ssub.sat", {frame_.scalars[bound], frame_.scalars[map.origin]});
    distance = code_.intrinsic("llvm.smax", {distance, code_.index(0)});
    return code_.resize(code_.intrinsic("llvm.smin", {distance, code_.index(ir::max_tile_elements)}), DType::i32, true);
  };
  Reg elements = code_.ramp(code_.resize(position.at[axis], DType::i32, true), position.lanes);
  return within(code_, op, axis, elements, local(map.low), local(map.high));
}

Target Reader::block_target(const Op& op, const Position& position) {
  const ir::BlockAccess access = ir::BlockAccess::of(op);
  const ArgumentRegs& tensor = frame_.arguments[op.attributes.parameter];
  const DType dtype = frame_.dtype(access.data);
  Target target{tensor.data, read(access.mask, position)};
  Reg lane_distance = code_.index(1);
  for (int axis = 0; axis < std::ssize(access.axes); ++axis) {
    target.pointer =
        code_.offset(dtype, target.pointer, code_.mul(frame_.scalars[access.axes[axis].origin], tensor.strides[axis]));
  }
  for (int axis = 0; axis < std::ssize(access.axes); ++axis) {
    Reg distance = code_.mul(frame_.scalars[access.axes[axis].step], tensor.strides[axis]);
    target.pointer = code_.offset(dtype, target.pointer, code_.mul(position.at[axis], distance));
    if (axis == position.axis) lane_distance = distance;
    if (bounds_ == Bounds::ragged) target.mask = code_.both(target.mask, is_inside(op, axis, position));
  }
  target.pointer = spread(code_, dtype, target.pointer, lane_distance, position.lanes);
  return target;
}

Target Reader::indexed_target(const Op& op, const Position& position) {
  const ir::IndexedAccess access = ir::IndexedAccess::of(op);
  const ArgumentRegs& tensor = frame_.arguments[op.attributes.parameter];
  Regs indices;
  for (const Value index : access.indices) indices.push_back(read(index, position));
  // Consecutive indices along the unit axis, with the others equal, make one plain access.
  const int unit_axis = frame_.unit_axis(op);
  const bool contiguous = unit_axis >= 0 && ramps_.contains(indices[unit_axis]) &&
                          std::ranges::count_if(indices, [](Reg index) { return lanes_of(index) > 1; }) == 1;
  if (contiguous) indices[unit_axis] = ramps_[indices[unit_axis]];
  Reg offset = code_.splat(code_.index(0), contiguous ? 1 : position.lanes);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    offset = code_.add(offset, code_.mul(indices[axis], tensor.strides[axis]));
  }
  return {code_.offset(frame_.dtype(access.data), tensor.data, offset), read(access.mask, position)};
}

}  // namespace safetile::detail::cpu
