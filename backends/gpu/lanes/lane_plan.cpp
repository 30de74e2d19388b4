#include "backends/gpu/lanes/lane_plan.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

constexpr int warp_lanes = 32;
constexpr int deepest_search = 8;

}  // namespace

LanePlan::LanePlan(const Analysis& analysed, const LayoutPlan& layouts, BlockShape block)
    : analysis(analysed),
      expressions(analysed.function),
      forms(analysed.function, expressions, analysed.facts),
      fixed(analysed.function, expressions),
      neighbours(analysed, layouts, forms),
      meetings(analysed, forms, fixed, block) {}

bool LanePlan::stays_in_warp(Value positions) const {
  const Shape& lanes = analysis.type(positions).shape;
  return ir::element_count(lanes) <= warp_lanes || stays_in_warp(positions, lanes, deepest_search);
}

bool LanePlan::stays_in_warp(Value positions, const Shape& lanes, int depth) const {
  if (fixed.is_fixed(positions)) {
    Bits own = 0;
    return std::ranges::all_of(fixed.elements(positions, lanes),
                               [&](Bits other) { return (other ^ own++) < warp_lanes; });
  }
  const Op* op = expressions.maker(positions);
  if (op == nullptr || depth == 0) return false;
  const auto stays = [&](std::size_t operand) { return stays_in_warp(op->operands[operand], lanes, depth - 1); };
  const auto range = [&](std::size_t operand) { return analysis.facts.interval(op->operands[operand]); };
  const auto is_low = [&](std::size_t operand) { return range(operand).is_within({0, warp_lanes - 1}); };
  switch (op->code) {
    case Opcode::bit_or:
    case Opcode::bit_xor: return (is_low(1) && stays(0)) || (is_low(0) && stays(1));
    case Opcode::select: return stays(1) && stays(2);
    case Opcode::max: return range(1).max <= 0 && stays(0);
    case Opcode::min: return range(1).min >= ir::element_count(lanes) - 1 && stays(0);
    case Opcode::cast:
      return is_integer(analysis.type(op->operands[0]).dtype) && size_of(analysis.type(op->result()).dtype) > 1 &&
             is_integer(analysis.type(op->result()).dtype) && stays(0);
    default: return false;
  }
}

bool LanePlan::overwrites_all(const Op& insert) const {
  Value version = insert.operands[0];
  std::vector<bool> written(ir::element_count(analysis.type(version).shape));
  for (const Op* op = &insert; op != nullptr; op = analysis.next(*op)) {
    if (op->code != Opcode::insert || op->operands[0] != version) continue;
    if (op->attributes.combine != Combine::exchange || !fixed.is_fixed(op->operands[1])) return false;
    const Shape& lanes = analysis.type(op->operands[1]).shape;
    const std::vector<Bits> positions = fixed.elements(op->operands[1], lanes);
    const Truths wanted = fixed.truths(op->operands[3], lanes);
    for (std::size_t lane = 0; lane < positions.size(); ++lane) {
      if (wanted[lane] == Truth::yes) written.at(positions[lane]) = true;
    }
    if (std::ranges::count(written, false) == 0) return true;
    version = op->result();
    if (analysis.use_count(version) != 1) return false;
  }
  return false;
}

}  // namespace safetile::detail::gpu
