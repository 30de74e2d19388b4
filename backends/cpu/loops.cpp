#include "backends/cpu/loops.hpp"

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

}  // namespace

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

void write(Code& code, Reg base, const ir::Type& type, const Position& position, Reg value) {
  code.store(type.dtype, address_in_tile(code, base, type, position), position.lanes, value);
}

}  // namespace safetile::detail::cpu
