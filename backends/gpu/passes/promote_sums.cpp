#include "backends/gpu/passes/promote_sums.hpp"

#include <set>

#include "backends/gpu/passes/operand_order.hpp"
#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::gpu {
namespace {

bool is_fp8_product(const ir::Function& function, const Op& op) {
  return op.code == Opcode::mma && is_fp8(function.type(op.operands[0]).dtype);
}

// The results of the products that could cut their sums short.
std::set<Value> find_short_sums(const Analysis& analysis) {
  std::set<Value> found;
  ir::walk(analysis.function.body, [&](const Op& op) {
    if (is_fp8_product(analysis.function, op) && wgmma_for(analysis, op) &&
        analysis.constant(op.operands[2]) != Bits{0})
      found.insert(op.result());
  });
  return found;
}

}  // namespace

void promote_sums(ir::Function& function, const ir::Specialization& specialization, const Target& target) {
  const Options& options = specialization.options;
  if (!target.warpgroup_matrix || options.schedule == Schedule::multistage || options.fast_accumulation) return;
  bool multiplies_fp8 = false;
  ir::walk(function.body, [&](const Op& op) { multiplies_fp8 = multiplies_fp8 || is_fp8_product(function, op); });
  if (!multiplies_fp8) return;
  const std::set<Value> short_sums = find_short_sums(Analysis(function, specialization, target));
  ir::Builder builder(function);
  ir::rewrite(builder, [&](Op& op) -> std::optional<ir::Values> {
    if (op.code != Opcode::mma || !short_sums.contains(op.result())) return std::nullopt;
    const Value sum = op.operands[2];
    const ir::Type type = builder.type(sum);
    const Value zeros = builder.broadcast(builder.constant(type.dtype, 0), type.shape);
    const Value part = builder.make({.code = Opcode::mma, .operands = {op.operands[0], op.operands[1], zeros}}, type);
    return ir::Values{builder.add(part, sum)};
  });
  ir::verify(function, "promote_sums");
}

}  // namespace safetile::detail::gpu
