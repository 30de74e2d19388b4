#include "backends/cpu/transfer.hpp"

namespace safetile::detail::cpu {
namespace {

struct Move {
  const ir::Type& type;
  int from_axis;
  int to_axis;
  std::function<Reg(Reader&, const Position&)> produce;
  Consumer consume;
};

// Interleaving the two halves of the rows, once for each bit of a row's number, transposes them.
void transpose_in_place(Code& code, DType dtype, Reg block) {
  const int size = code.lanes();
  const auto row_address = [&](int row) { return code.offset(dtype, block, code.index(row * size)); };
  Regs rows;
  for (int row = 0; row < size; ++row) rows.push_back(code.load(bits_type(dtype), row_address(row), size));
  for (int round = 1; round < size; round *= 2) {
    Regs mixed;
    for (int row = 0; row < size; ++row) {
      mixed.push_back(code.shuffle(rows[row / 2], rows[(row + size) / 2], size,
                                   [&](int lane) { return (row % 2 * size + lane) / 2 + lane % 2 * size; }));
    }
    rows = mixed;
  }
  for (int row = 0; row < size; ++row) code.store(bits_type(dtype), row_address(row), size, rows[row]);
}

// Both ends run as loops over a block on the stack, so that what is fused into them is emitted once.
void move_in_blocks(const Frame& frame, Bounds bounds, const Move& move) {
  Code& code = frame.code;
  const DType dtype = move.type.dtype;
  const int size = code.lanes();
  Reg block = code.buffer(dtype, size * size);
  const auto row_address = [&](Reg row) { return code.offset(dtype, block, code.binary(LLVMMul, row, size)); };
  ir::Shape others = move.type.shape;
  others[move.from_axis] = others[move.to_axis] = 1;
  for_each_position(code, others, -1, 1, [&](Position position) {
    for_each_group(code, move.type.shape[move.to_axis], size, [&](Reg first_row, int rows) {
      for_each_group(code, move.type.shape[move.from_axis], size, [&](Reg first_column, int columns) {
        code.loop(rows, 1, [&](Reg row) {
          Reader reader(frame, bounds);
          position.at[move.to_axis] = code.add(first_row, row);
          code.store(dtype, row_address(row), columns,
                     move.produce(reader, along(position, move.from_axis, first_column, columns)));
        });
        transpose_in_place(code, dtype, block);
        code.loop(columns, 1, [&](Reg column) {
          Reader reader(frame, bounds);
          position.at[move.from_axis] = code.add(first_column, column);
          move.consume(reader, along(position, move.to_axis, first_row, rows),
                       code.load(dtype, row_address(column), rows));
        });
      });
    });
  });
}

void emit_move(const Frame& frame, const ir::Op* op, const ir::Values& tiles, const Move& move) {
  const int lanes = frame.code.lanes();
  const auto fills_half_a_block = [&](int axis) { return axis >= 0 && 2 * move.type.shape[axis] >= lanes; };
  const bool turns =
      move.from_axis != move.to_axis && fills_half_a_block(move.from_axis) && fills_half_a_block(move.to_axis);
  split_on_bounds(frame, op, tiles, [&](Bounds bounds) {
    if (turns) return move_in_blocks(frame, bounds, move);
    for_each_position(frame.code, move.type.shape, move.to_axis, lanes, [&](const Position& position) {
      Reader reader(frame, bounds);
      move.consume(reader, position, move.produce(reader, position));
    });
  });
}

Consumer writer(const Frame& frame, const ir::Type& type, Reg base) {
  return [&frame, &type, base](Reader&, const Position& position, Reg value) {
    write(frame.code, base, type, position, value);
  };
}

}  // namespace

void transfer(const Frame& frame, ir::Value tile, int axis, const ir::Op* access, const Consumer& consume) {
  const auto read = [&](Reader& reader, const Position& position) { return reader.read(tile, position); };
  emit_move(frame, access, access == nullptr ? ir::Values{tile} : access->operands,
            {frame.function.type(tile), frame.fastest_axis(tile), axis, read, consume});
}

void copy_to(const Frame& frame, ir::Value tile, std::int64_t offset) {
  if (frame.fusion.is_stored[tile] && frame.places.tiles.at(tile) == offset) return;
  const ir::Type& type = frame.function.type(tile);
  transfer(frame, tile, last_long_axis(type.shape), nullptr, writer(frame, type, frame.in_scratch(offset)));
}

void materialize(const Frame& frame, const ir::Op& op) {
  const ir::Type& type = frame.function.type(op.result());
  const auto compute = [&](Reader& reader, const Position& position) { return reader.compute(op, position); };
  emit_move(frame, &op, op.operands,
            {type, frame.fastest_axes[op.result()], last_long_axis(type.shape), compute,
             writer(frame, type, frame.home(op.result()))});
}

}  // namespace safetile::detail::cpu
