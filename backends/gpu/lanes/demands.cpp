#include "backends/gpu/lanes/demands.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace safetile::detail::gpu {
namespace {

// Leaving some out is safe, and bounds the work.
constexpr std::size_t most_conditions = 32;

Conditions joined(Conditions some, const Conditions& more) {
  for (const Condition condition : more) {
    if (some.size() < most_conditions) some.insert(condition);
  }
  return some;
}

void keep_common(std::optional<Conditions>& common, const Conditions& other) {
  if (!common) common = other;
  std::erase_if(*common, [&](Condition condition) { return !other.contains(condition); });
}

// Whether a false guard leaves nothing of it but a load's fallbacks.
bool obeys_guard(const Instruction& instruction) {
  constexpr std::array codes{Code::load_global,   Code::load_shared,   Code::store_global, Code::store_shared,
                             Code::atomic_global, Code::atomic_shared, Code::move};
  return instruction.guard != no_reg && std::ranges::count(codes, instruction.code) > 0;
}

}  // namespace

bool is_arithmetic(const Instruction& instruction) {
  return instruction.code <= Code::add_elements && instruction.code != Code::move && instruction.guard == no_reg;
}

bool is_load(const Instruction& instruction) {
  return instruction.code == Code::load_global || instruction.code == Code::load_shared;
}

Demands::Demands(Program& program)
    : program_(program), logic_(program.registers.size()), demands_(program.registers.size()) {
  walk(program.body, [&](const Instruction& instruction) {
    if (instruction.code == Code::compute && program.registers[instruction.outputs[0]].dtype == DType::boolean)
      logic_[instruction.outputs[0]] = {instruction.opcode, instruction.inputs};
  });
  trace_back(program.body);
}

Conditions Demands::implied_by(Condition condition) const {
  Conditions found;
  for (std::vector waiting{condition}; !waiting.empty() && found.size() < most_conditions;) {
    const Condition next = waiting.back();
    waiting.pop_back();
    const Logic& logic = logic_[next.reg];
    if (logic.opcode == Opcode::bit_not) {
      waiting.push_back({logic.inputs[0], !next.value});
    } else if (found.insert(next).second && logic.opcode == (next.value ? Opcode::bit_and : Opcode::bit_or)) {
      for (const Reg input : logic.inputs) waiting.push_back({input, next.value});
    }
  }
  return found;
}

void Demands::need(Reg reg, const Conditions& only_if) {
  if (reg != no_reg && program_.registers[reg].kind == Register::Kind::value) keep_common(demands_[reg], only_if);
}

Conditions Demands::of_outputs(const Instruction& instruction) const {
  std::optional<Conditions> common;
  for (const Reg output : instruction.outputs) {
    if (const std::optional<Conditions>& demand = demands_[output]) keep_common(common, *demand);
  }
  return common.value_or(Conditions{});
}

Conditions Demands::of(const Instruction& instruction) const {
  Conditions by_use = is_arithmetic(instruction) || is_load(instruction) ? of_outputs(instruction) : Conditions{};
  // Skipped, it gives false, which is right.
  if (instruction.code == Code::compute && logic_[instruction.outputs[0]].opcode == Opcode::bit_and)
    return joined(implied_by({instruction.inputs[0], true}), by_use);
  const auto is_constant = [&](Reg reg) { return program_.registers[reg].kind == Register::Kind::constant; };
  if (!obeys_guard(instruction) ||
      (is_load(instruction) && !std::all_of(instruction.inputs.begin() + 1, instruction.inputs.end(), is_constant))) {
    return by_use;
  }
  return joined(implied_by({instruction.guard, true}), by_use);
}

void Demands::trace_arithmetic(Instruction& instruction) {
  const Conditions own = of_outputs(instruction);
  const auto also = [&](Reg reg, bool value) { return joined(own, implied_by({reg, value})); };
  Regs& inputs = instruction.inputs;
  const Opcode opcode = instruction.code == Code::compute ? instruction.opcode : Opcode::constant;
  const bool is_logic = program_.registers[instruction.outputs[0]].dtype == DType::boolean;
  if (opcode == Opcode::select) {
    for (const bool value : {true, false}) {
      if (own.contains({inputs[0], value})) inputs[value ? 2 : 1] = inputs[value ? 1 : 2];
    }
    need(inputs[0], own);
    need(inputs[1], inputs[1] == inputs[2] ? own : also(inputs[0], true));
    need(inputs[2], inputs[1] == inputs[2] ? own : also(inputs[0], false));
  } else if (is_logic && opcode == Opcode::bit_and) {
    // A mask is `wanted & exists`, and a check fails on `wanted & !exists`.
    need(inputs[0], own);
    need(inputs[1], also(inputs[0], true));
  } else {
    for (const Reg input : inputs) need(input, own);
  }
}

// Every use of a value follows it, so one pass backward sees them all first.
void Demands::trace_back(Instructions& instructions) {
  for (Instruction& instruction : std::views::reverse(instructions)) {
    trace_back(instruction.otherwise);
    trace_back(instruction.body);
    if (is_arithmetic(instruction)) {
      trace_arithmetic(instruction);
      continue;
    }
    // An access may still run where its result is not wanted, so it needs a true address there.
    const Conditions guarded = obeys_guard(instruction) ? implied_by({instruction.guard, true}) : Conditions{};
    need(instruction.guard, {});
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      need(instruction.inputs[i], i > 0 && is_load(instruction) ? Conditions{} : guarded);
    }
  }
}

}  // namespace safetile::detail::gpu
