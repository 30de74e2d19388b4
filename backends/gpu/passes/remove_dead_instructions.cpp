#include "backends/gpu/passes/remove_dead_instructions.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

bool has_effect(const Instruction& instruction) {
  return instruction.outputs.empty() || instruction.code == Code::atomic_global ||
         instruction.code == Code::barrier_any || instruction.code == Code::warpgroup_mma ||
         instruction.code == Code::warpgroup_wait;
}

class Liveness {
 public:
  explicit Liveness(const Program& program) : live_(program.registers.size()) {
    // Backward, so that only the variables carried by loops take more than one round.
    do {
      changed_ = false;
      mark(program.body);
    } while (changed_);
  }

  void sweep(Instructions& instructions) const {
    for (Instruction& instruction : instructions) {
      sweep(instruction.body);
      sweep(instruction.otherwise);
      if (instruction.code == Code::atomic_global && !any_live(instruction.outputs)) instruction.outputs.clear();
    }
    std::erase_if(instructions, [&](const Instruction& instruction) {
      if (instruction.code == Code::branch) return instruction.body.empty() && instruction.otherwise.empty();
      return !has_effect(instruction) && !any_live(instruction.outputs);
    });
  }

 private:
  bool any_live(const Regs& regs) const {
    return std::ranges::any_of(regs, [&](Reg reg) { return live_[reg]; });
  }

  void keep(Reg reg) {
    if (reg == no_reg || live_[reg]) return;
    live_[reg] = changed_ = true;
  }

  bool mark(const Instructions& instructions) {
    bool any = false;
    for (auto instruction = instructions.rbegin(); instruction != instructions.rend(); ++instruction) {
      const bool first_arm = mark(instruction->body);
      const bool second_arm = mark(instruction->otherwise);
      const bool live = instruction->code == Code::branch ? first_arm || second_arm
                                                          : has_effect(*instruction) || any_live(instruction->outputs);
      if (!live) continue;
      any = true;
      keep(instruction->guard);
      for (const Reg input : instruction->inputs) keep(input);
      if (instruction->code != Code::warpgroup_mma || instruction->matrix.overwrites) continue;
      for (const Reg sum : instruction->outputs) keep(sum);
    }
    return any;
  }

  std::vector<bool> live_;
  bool changed_ = false;
};

}  // namespace

void remove_dead_instructions(Program& program) {
  Liveness(program).sweep(program.body);
  std::vector<KernelParameter> used;
  walk(program.body, [&](Instruction& instruction) {
    if (instruction.code != Code::parameter) return;
    const KernelParameter& parameter = program.plan.parameters[instruction.index];
    instruction.index = static_cast<int>(std::ranges::find(used, parameter) - used.begin());
    if (instruction.index == std::ssize(used)) used.push_back(parameter);
  });
  program.plan.parameters = std::move(used);
}

}  // namespace safetile::detail::gpu
