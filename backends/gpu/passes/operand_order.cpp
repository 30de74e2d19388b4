#include "backends/gpu/passes/operand_order.hpp"

#include <algorithm>
#include <set>

#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {
namespace {

bool minds_order(const Analysis& analysis, Value tile) {
  const DType dtype = analysis.type(tile).dtype;
  // Floats are read one at a time, and their K is never padded, so it may not even be a long axis.
  return size_of(dtype) != 2 && dtype != DType::f32 && warp_instruction(analysis.target, dtype).has_value();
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

bool comes_from_sum(const Analysis& analysis, Value tile, std::set<Value>& seen) {
  const Op* op = analysis.definition(tile);
  if (op == nullptr || op->code == Opcode::broadcast || !seen.insert(tile).second) return false;
  const auto from_sum = [&](Value input) { return comes_from_sum(analysis, input, seen); };
  if (op->code == Opcode::branch) {
    const auto result = std::ranges::find(op->results, tile) - op->results.begin();
    return std::ranges::any_of(op->regions, [&](const ir::Block& arm) { return from_sum(arm.yields[result]); });
  }
  return op->code == Opcode::mma || (ir::is_elementwise(op->code) && std::ranges::any_of(op->operands, from_sum));
}

}  // namespace

bool comes_from_sum(const Analysis& analysis, Value tile) {
  std::set<Value> seen;
  return comes_from_sum(analysis, tile, seen);
}

OperandOrigin find_origin(const Analysis& analysis, const Op& product, int operand) {
  Value value = product.operands[operand];
  if (!minds_order(analysis, value)) return {};
  const auto is_whole = [&](Value input) {
    return analysis.definition(input) == nullptr || analysis.definition(input)->code != Opcode::broadcast;
  };
  int axis = depth_axis(operand);
  for (bool is_computed = false;; is_computed = true) {
    if (analysis.type(value).shape[axis] == 1) return {};
    axis = source_axis(analysis, value, axis);
    const Op* op = analysis.definition(analysis.source_of_view(value));
    if (op != nullptr && op->code == Opcode::load && analysis.unit_axis(*op) >= 0)
      return {op, is_computed, analysis.unit_axis(*op) != axis};
    if (op == nullptr || !ir::is_elementwise(op->code)) return {};
    const auto input = std::ranges::find_if(op->operands, is_whole);
    if (input == op->operands.end()) return {};
    value = *input;
  }
}

bool has_registers_for_a(const Analysis& analysis, const Shape& sum, int depth_bytes) {
  constexpr int most_in_all = 176;
  const int asked = analysis.specialization.options.warps;
  const int warps = asked > 0 ? asked : 2 * warpgroup_warps;
  // Each warp takes 16 rows or more. Those that share rows each hold all of their A.
  const int row_warps = std::min(warps, power_of_two_factor(sum[0]) / 16);
  const int for_a = sum[0] * depth_bytes / word_bytes / (row_warps * analysis.target.lanes);
  return for_a <= most_operand_registers && for_a + sum[0] * sum[1] / (warps * analysis.target.lanes) <= most_in_all;
}

std::optional<MatrixInstruction> wgmma_for(const Analysis& analysis, const Op& product) {
  const ir::Type& a = analysis.type(product.operands[0]);
  const Shape& sum = analysis.type(product.result()).shape;
  std::optional<MatrixInstruction> instruction = warpgroup_instruction(a.dtype, sum);
  const auto lies_along = [&](int operand) { return inner_axis(analysis, product, operand) == depth_axis(operand); };
  if (!instruction || a.shape[1] % instruction->k != 0 || !lies_along(1)) return std::nullopt;
  instruction->a_transposed = find_origin(analysis, product, 0).lies_across &&
                              has_registers_for_a(analysis, sum, a.shape[1] * size_of(a.dtype));
  return instruction->a_transposed || lies_along(0) ? instruction : std::nullopt;
}

std::optional<MatrixInstruction> warp_mma_for(const Analysis& analysis, const Op& product) {
  const ir::Type& a = analysis.type(product.operands[0]);
  std::optional<MatrixInstruction> instruction = warp_instruction(analysis.target, a.dtype, a.shape[1]);
  if (instruction && instruction->family == MatrixFamily::mfma)
    instruction->follows_product = comes_from_sum(analysis, product.operands[0]);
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
