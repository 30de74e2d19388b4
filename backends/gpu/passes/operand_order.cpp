#include "backends/gpu/passes/operand_order.hpp"

#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {
namespace {

bool minds_order(const Analysis& analysis, Value tile) {
  const DType dtype = analysis.type(tile).dtype;
  return size_of(dtype) != 2 && warp_instruction(analysis.target, dtype).has_value();
}

// The axis of source_of_view(value) that a long axis of `value` shows.
int source_axis(const Analysis& analysis, Value value, int axis) {
  const Op* view = analysis.definition(value);
  if (view == nullptr || !analysis.is_view(*view)) return axis;
  const Value viewed = view->operands[0];
  if (view->code == Opcode::permute) return source_axis(analysis, viewed, view->attributes.axes[axis]);
  return source_axis(analysis, viewed,
                     reshape_basis({axis, 1}, analysis.type(value).shape, analysis.type(viewed).shape).axis);
}

int source_depth_axis(const Analysis& analysis, const Op& product, int operand) {
  return source_axis(analysis, product.operands[operand], depth_axis(operand));
}

// The axis of a tile that is K to the first product that reads it.
int first_depth_axis(const Analysis& analysis, Value source) {
  int axis = -1;
  ir::walk(analysis.function.body, [&](const Op& op) {
    for (int operand = 0; operand < 2 && op.code == Opcode::mma && axis < 0; ++operand) {
      if (analysis.source_of_view(op.operands[operand]) == source) axis = source_depth_axis(analysis, op, operand);
    }
  });
  return axis;
}

int source_inner_axis(const Analysis& analysis, Value source) {
  const Op* load = analysis.definition(source);
  const int unit_axis = load != nullptr && load->code == Opcode::load ? analysis.unit_axis(*load) : -1;
  return unit_axis >= 0 ? unit_axis : first_depth_axis(analysis, source);
}

// In the operand's own axes. Where the order does not matter, K stands for either.
int inner_axis(const Analysis& analysis, const Op& product, int operand) {
  const Value source = analysis.source_of_view(product.operands[operand]);
  const bool across = minds_order(analysis, source) &&
                      source_inner_axis(analysis, source) != source_depth_axis(analysis, product, operand);
  return across ? operand : depth_axis(operand);
}

}  // namespace

std::optional<MatrixInstruction> wgmma_for(const Analysis& analysis, const Op& product) {
  const ir::Type& a = analysis.type(product.operands[0]);
  const std::optional<MatrixInstruction> instruction =
      warpgroup_instruction(a.dtype, analysis.type(product.result()).shape);
  const auto reads = [&](int operand) {
    return can_read(*instruction, operand, inner_axis(analysis, product, operand));
  };
  return instruction && a.shape[1] % instruction->k == 0 && reads(0) && reads(1) ? instruction : std::nullopt;
}

std::optional<MatrixInstruction> warp_mma_for(const Analysis& analysis, const Op& product) {
  std::optional<MatrixInstruction> instruction =
      warp_instruction(analysis.target, analysis.type(product.operands[0]).dtype);
  if (!instruction || instruction->family != MatrixFamily::mma_sync) return instruction;
  // Interleaving takes 16 rows or columns at a time.
  const auto reads_across = [&](int operand) {
    return inner_axis(analysis, product, operand) == operand &&
           analysis.type(product.result()).shape[operand] % 16 == 0;
  };
  instruction->a_transposed = reads_across(0);
  instruction->b_transposed = reads_across(1);
  return instruction;
}

SharedLayout operand_shared_layout(const Analysis& analysis, Value source, int usual_axis, bool by_warps_alone) {
  const ir::Type& type = analysis.type(source);
  if (!minds_order(analysis, source)) return SharedLayout::swizzled(type.shape, usual_axis, size_of(type.dtype));
  const int inner = source_inner_axis(analysis, source);
  const int depth = first_depth_axis(analysis, source);
  SharedLayout layout = SharedLayout::swizzled(type.shape, inner, size_of(type.dtype));
  if (inner == depth || !by_warps_alone) return layout;
  // What is read in one cycle: 8 rows by ldmatrix, or 4 by half a warp of 64-bit loads.
  return size_of(type.dtype) == 1 ? layout.spreading({{depth, 1}, {depth, 4}, {depth, 8}}, ir::vector_bytes)
                                  : layout.spreading({{depth, 1}, {depth, 2}}, 2 * ir::vector_bytes);
}

}  // namespace safetile::detail::gpu
