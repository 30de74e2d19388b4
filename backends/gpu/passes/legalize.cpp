#include "backends/gpu/passes/legalize.hpp"

#include "backends/gpu/layout/matrix_layout.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Value;

// For each element of a tile of `shape`, the position of the same coordinates in one with these strides.
Value positions(ir::Builder& builder, const Shape& shape, const std::vector<int>& strides) {
  Value sum = builder.index(0);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Value coordinate = builder.iota(shape, axis);
    sum = builder.add(sum, builder.mul(coordinate, builder.index(strides[axis])));
  }
  return sum;
}

Value pad_with_zeros(ir::Builder& builder, Value tile, int axis, int extent) {
  const Shape shape = builder.shape(tile);
  Shape padded = shape;
  padded[axis] = extent;
  const Value depth = builder.iota(padded, axis);
  const Value inside = builder.less(depth, builder.index(shape[axis]));
  const Value source = positions(builder, padded, ir::row_major_strides(shape));
  const Value moved = builder.extract(tile, builder.select(inside, source, builder.index(0)));
  return builder.select(inside, moved, builder.constant(builder.dtype(tile), 0));
}

// The second half of an mma.sync's K has registers of its own, which can be zeros. 16-bit operands are padded all the
// same, since that keeps wgmma open to them.
bool takes_depth(const MatrixInstruction& instruction, int depth) {
  const bool by_halves = instruction.family == MatrixFamily::mma_sync && size_of(instruction.operand) != 2;
  return depth % (by_halves ? instruction.k / 2 : instruction.k) == 0;
}

}  // namespace

void legalize(ir::Function& function, const Target& target) {
  ir::Builder builder(function);
  ir::rewrite(builder, [&](ir::Op& op) -> std::optional<ir::Values> {
    if (op.code == Opcode::reshape) {
      const Shape shape = builder.shape(op.result());
      if (reshapes_in_place(builder.shape(op.operands[0]), shape)) return std::nullopt;
      return ir::Values{builder.extract(op.operands[0], positions(builder, shape, ir::row_major_strides(shape)))};
    }
    if (op.code != Opcode::mma) return std::nullopt;
    const int depth = builder.shape(op.operands[0])[1];
    const std::optional<MatrixInstruction> instruction = warp_instruction(target, builder.dtype(op.operands[0]), depth);
    if (instruction && !takes_depth(*instruction, depth)) {
      const int padded = (depth / instruction->k + 1) * instruction->k;
      op.operands[0] = pad_with_zeros(builder, op.operands[0], 1, padded);
      op.operands[1] = pad_with_zeros(builder, op.operands[1], 0, padded);
    }
    return std::nullopt;
  });
  ir::simplify(function);
  ir::verify(function, "legalize");
}

}  // namespace safetile::detail::gpu
