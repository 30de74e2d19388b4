#include "backends/cpu/loops.hpp"

#include <algorithm>
#include <set>

namespace safetile::detail::cpu {
namespace {

using ir::Op;
using ir::Value;

void nest(Code& code, const ir::Shape& shape, int next, int axis, int lanes, Position position,
          const std::function<void(const Position&)>& body) {
  if (next < std::ssize(shape)) {
    code.loop(next == axis ? 1 : shape[next], 1, [&](Reg i) {
      position.at[next] = i;
      nest(code, shape, next + 1, axis, lanes, position, body);
    });
  } else if (axis < 0) {
    body(position);
  } else {
    for_each_group(code, shape[axis], lanes, [&](Reg first, int count) { body(along(position, axis, first, count)); });
  }
}

Reg fused_loads_are_inside(const Frame& frame, const ir::Values& tiles, std::set<Value>& seen) {
  Reg inside = frame.code.boolean(true);
  for (const Value tile : tiles) {
    const Op* const op = frame.fused(tile);
    if (op == nullptr || !seen.insert(tile).second) continue;
    if (op->code == Opcode::load) inside = frame.code.both(inside, is_wholly_inside(frame, *op));
    inside = frame.code.both(inside, fused_loads_are_inside(frame, op->operands, seen));
  }
  return inside;
}

void sweep_bounded(const Frame& frame, const Op* op, const ir::Values& tiles, const ir::Shape& shape, int axis,
                   const LoopBody& body) {
  split_on_bounds(frame, op, tiles, [&](Bounds bounds) {
    for_each_position(frame.code, shape, axis, frame.code.lanes(), [&](const Position& position) {
      Reader reader(frame, bounds);
      body(reader, position);
    });
  });
}

}  // namespace

int last_long_axis(const ir::Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

int fastest_axis(const Frame& frame, Value tile) {
  const Op* const op = frame.fused(tile);
  const ir::Shape& shape = frame.shape(tile);
  if (op == nullptr) return last_long_axis(shape);
  if (op->code == Opcode::load && frame.unit_axis(*op) >= 0 && shape[frame.unit_axis(*op)] > 1) {
    return frame.unit_axis(*op);
  }
  if (op->code == Opcode::permute && last_long_axis(shape) >= 0) {
    const std::vector<int>& axes = op->attributes.axes;
    return static_cast<int>(std::ranges::find(axes, fastest_axis(frame, op->operands[0])) - axes.begin());
  }
  if (ir::is_elementwise(op->code)) {
    for (const Value operand : op->operands) {
      const Op* const source = frame.fused(operand);
      if (source == nullptr || source->code != Opcode::broadcast) return fastest_axis(frame, operand);
    }
  }
  return last_long_axis(shape);
}

void for_each_group(Code& code, int extent, int size, const std::function<void(Reg, int)>& body) {
  const int rest = extent % size;
  code.loop(extent - rest, size, [&](Reg first) { body(first, size); });
  if (rest > 0) body(code.index(extent - rest), rest);
}

void for_each_position(Code& code, const ir::Shape& shape, int axis, int lanes,
                       const std::function<void(const Position&)>& body) {
  nest(code, shape, 0, axis, lanes, {}, body);
}

Position along(Position position, int axis, Reg first, int lanes) {
  position.at[axis] = first;
  position.axis = lanes > 1 ? axis : -1;
  position.lanes = lanes;
  return position;
}

void split_on_bounds(const Frame& frame, const Op* op, const ir::Values& tiles,
                     const std::function<void(Bounds)>& body) {
  std::set<Value> seen;
  Reg inside = fused_loads_are_inside(frame, tiles, seen);
  if (op != nullptr && ir::info(op->code).form == ir::Form::block_access) {
    inside = frame.code.both(inside, is_wholly_inside(frame, *op));
  }
  frame.code.branch(inside, [&] { body(Bounds::inside); }, [&] { body(Bounds::ragged); });
}

void sweep(const Frame& frame, const Op& op, const ir::Shape& shape, int axis, const LoopBody& body) {
  sweep_bounded(frame, &op, op.operands, shape, axis, body);
}

void sweep(const Frame& frame, Value tile, int axis, const LoopBody& body) {
  sweep_bounded(frame, nullptr, {tile}, frame.shape(tile), axis, body);
}

void write(Code& code, Reg base, const ir::Type& type, const Position& position, Reg value) {
  code.store(type.dtype, address_in_tile(code, base, type, position), position.lanes, value);
}

void copy_to(const Frame& frame, Value tile, std::int64_t offset) {
  if (frame.fusion.is_stored[tile] && frame.places.tiles.at(tile) == offset) return;
  const ir::Type& type = frame.function.type(tile);
  sweep(frame, tile, last_long_axis(type.shape), [&](Reader& reader, const Position& position) {
    write(frame.code, frame.in_scratch(offset), type, position, reader.read(tile, position));
  });
}

}  // namespace safetile::detail::cpu
