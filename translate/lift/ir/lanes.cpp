#include "translate/lift/ir/lanes.hpp"

#include <algorithm>
#include <bit>

#include "translate/lift/ir/arithmetic.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_turns = 64;

Cell evaluate_lane(const Node& expr, const std::vector<Cells>& operands, std::size_t lane) {
  const Cell& a = operands[0][lane];
  Cell result{static_cast<std::int64_t>(expr.op), Certainty::known};
  for (const Cells& operand : operands) result.certainty = std::max(result.certainty, operand[lane].certainty);
  if (expr.op == Op::select && a.has_value()) {
    const Cell& chosen = operands[a.bits != 0 ? 1 : 2][lane];
    return {chosen.bits, std::max(a.certainty, chosen.certainty)};
  }
  if (expr.op == Op::both || expr.op == Op::either) {
    for (const Cells& operand : operands) {
      if (operand[lane].has_value() && (operand[lane].bits != 0) == (expr.op == Op::either)) return operand[lane];
    }
  }
  if (result.has_value() && !is_float(expr.type) && !is_float(expr.args[0]->type)) {
    std::optional<std::int64_t> bits;
    if (expr.op == Op::cast)
      bits = wrapped(expr.type, a.bits);
    else if (expr.op == Op::negate)
      bits = compute(Op::sub, expr.type, 0, a.bits);
    else if (expr.op == Op::invert)
      bits = expr.type == Type::boolean ? 1 - a.bits : wrapped(expr.type, ~a.bits);
    else if (operands.size() == 2)
      bits = compute(expr.op, expr.args[0]->type, a.bits, operands[1][lane].bits);
    if (bits) return {*bits, result.certainty};
  }
  for (const Cells& operand : operands) result.bits = mixed(result.bits, operand[lane].bits);
  return {result.bits, result.has_value() ? Certainty::lost : result.certainty};
}

}  // namespace

std::int64_t mixed(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>((std::rotl(static_cast<std::uint64_t>(a), 23) + 1 + b) * 0x9e3779b97f4a7c15);
}

Cells evaluate(const Kernel& kernel, const Node& expr, const std::vector<Cells>& operands) {
  if (expr.op == Op::constant)
    return is_float(expr.type) ? Cell{std::bit_cast<std::int64_t>(expr.real), Certainty::data} : Cell{expr.bits};
  if (expr.op == Op::thread) {
    const Axis& axis = kernel.axes[expr.id];
    int inner = 1;
    for (const Axis& other : kernel.axes) inner *= other.position > axis.position ? other.lanes : 1;
    Cells result({}, kernel.lane_count());
    for (std::size_t lane = 0; lane < result.cells.size(); ++lane)
      result.cells[lane].bits = static_cast<int>(lane) / inner % axis.lanes;
    return result;
  }
  std::size_t count = 1;
  for (const Cells& operand : operands) count = std::max(count, operand.cells.size());
  Cells result({}, count);
  for (std::size_t lane = 0; lane < count; ++lane) result.cells[lane] = evaluate_lane(expr, operands, lane);
  return result;
}

std::optional<Cells> FixedLanes::of(const Expr& expr) {
  if (expr->op == Op::variable) {
    if (counters_.contains(expr->id)) return Cell{counters_.at(expr->id)};
    if (!variables_.contains(expr->id)) {
      const Expr value = algebra_.definition(expr->id);
      variables_[expr->id] = value ? of(value) : std::nullopt;
    }
    return variables_.at(expr->id);
  }
  const bool is_fixed =
      expr->op == Op::constant || expr->op == Op::thread || (expr->op >= Op::negate && expr->op <= Op::cast);
  if (!is_fixed || is_float(expr->type)) return std::nullopt;
  std::vector<Cells> operands;
  for (const Expr& arg : expr->args) {
    auto operand = of(arg);
    if (!operand) return std::nullopt;
    operands.push_back(*std::move(operand));
  }
  Cells result = evaluate(kernel_, *expr, operands);
  return std::ranges::all_of(result.cells, &Cell::has_value) ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> FixedLanes::turns(const Statement& loop) {
  if (!loop.values.empty()) return loop.values;
  std::vector<std::int64_t> bounds;
  for (const Expr& arg : loop.args) {
    const auto bound = of(arg);
    if (!bound || bound->cells.size() != 1) return std::nullopt;
    bounds.push_back((*bound)[0].bits);
  }
  std::vector<std::int64_t> values;
  for (std::int64_t i = bounds[0]; bounds[2] > 0 ? i < bounds[1] : i > bounds[1]; i += bounds[2]) {
    if (values.size() == most_turns) return std::nullopt;
    values.push_back(i);
  }
  return values;
}

void FixedLanes::set_counter(int variable, std::optional<std::int64_t> value) {
  variables_.clear();
  counters_.erase(variable);
  if (value) counters_[variable] = *value;
}

}  // namespace safetile::detail::port::lifter
