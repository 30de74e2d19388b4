#include "backends/gpu/lanes/form_branches.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "backends/gpu/lanes/demands.hpp"

namespace safetile::detail::gpu {
namespace {

// In instructions. A branch in a loop keeps the loads of several turns from being in flight together.
constexpr int worth_a_branch = 20;
constexpr int worth_holding_up_loads = 48;
// Moving a stretch past more than this would keep too many values in registers.
constexpr int most_passed = 24;
constexpr int slow_operation = 8;
constexpr int most_conditions_tried = 64;

int cost_of(const Instruction& instruction) {
  if (instruction.code != Code::compute) return 1;
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::div || opcode == Opcode::sqrt) return slow_operation;
  // Conversions of indices, and logic on masks, mostly fold into other instructions.
  return opcode == Opcode::cast || opcode == Opcode::bitcast || opcode == Opcode::bit_not ? 0 : 1;
}

bool reaches_shared(Code code) { return code >= Code::load_shared && code <= Code::atomic_shared; }
bool reaches_global(Code code) { return code >= Code::load_global && code <= Code::atomic_global; }

// Whether an instruction that is no arithmetic may run before one that stood ahead of it, and gives it no input.
bool may_overtake(const Instruction& later, const Instruction& earlier) {
  // A guarded move notes a failed check, and of several any one may stay.
  if (later.code == Code::move)
    return earlier.code != Code::move || later.guard != no_reg || later.outputs != earlier.outputs;
  if (reaches_shared(later.code) || reaches_global(later.code)) {
    const bool share_memory = reaches_shared(later.code) ? reaches_shared(earlier.code) : reaches_global(earlier.code);
    return !share_memory || later.read_only || earlier.read_only || (is_load(later) && is_load(earlier));
  }
  return later.code <= Code::shared_buffer || later.code == Code::shuffle_xor || later.code == Code::shuffle_from;
}

class BranchFormer {
 public:
  explicit BranchFormer(Program& program) : program_(program), demands_(program), uses_(program.registers.size()) {
    walk(program.body,
         [&](const Instruction& instruction) { for_each_input(instruction, [&](Reg reg) { ++uses_[reg]; }); });
  }

  /// `settled` holds what the branches around these instructions have tested.
  void form(Instructions& instructions, const Conditions& settled, bool is_in_loop) {
    Conditions tried = settled;
    for (int round = 0; round < most_conditions_tried; ++round) {
      const std::optional<Condition> best = heaviest_condition(instructions, tried);
      if (!best) break;
      tried.insert(*best);
      instructions = sweep(std::move(instructions), *best, is_in_loop);
    }
    Regs defined;
    for (Instruction& instruction : instructions) {
      if (instruction.code == Code::loop) form(instruction.body, settled, true);
      if (instruction.code == Code::branch) form_arms(instruction, settled, is_in_loop);
      for (const Reg output : instruction.outputs) {
        if (defines_outputs(instruction) && in_scope_.insert(output).second) defined.push_back(output);
      }
    }
    for (const Reg reg : defined) in_scope_.erase(reg);
  }

 private:
  /// What waits to go into one branch, and the arithmetic that must then follow that.
  struct Stretch {
    Instructions inside;
    Instructions after;
    std::map<Reg, bool> is_made_inside;
    int passed = 0;  // The cost of the other instructions since it began.
  };

  void form_arms(Instruction& branch, const Conditions& settled, bool is_in_loop) {
    for (const bool value : {true, false}) {
      Conditions inside = demands_.implied_by({branch.inputs[0], value});
      inside.insert(settled.begin(), settled.end());
      form(value ? branch.body : branch.otherwise, inside, is_in_loop);
    }
  }

  // The move ahead of a branch only gives a variable its value for the other path.
  bool defines_outputs(const Instruction& instruction) const {
    return instruction.code != Code::move || program_.registers[instruction.outputs[0]].kind == Register::Kind::value;
  }

  template <class Visitor>
  static void for_each_input(const Instruction& instruction, const Visitor& visit) {
    for (const Reg input : instruction.inputs) visit(input);
    if (instruction.guard != no_reg) visit(instruction.guard);
  }

  std::optional<Condition> heaviest_condition(const Instructions& instructions, const Conditions& tried) const {
    std::map<Condition, int> costs;
    for (const Instruction& instruction : instructions) {
      for (const Condition condition : demands_.of(instruction)) costs[condition] += cost_of(instruction);
    }
    std::optional<Condition> best;
    int most = worth_a_branch;
    // Of equals the last is taken, since it may join the others.
    for (const auto& [condition, cost] : costs) {
      if (cost < most || tried.contains(condition) ||
          program_.registers[condition.reg].kind == Register::Kind::constant)
        continue;
      best = condition;
      most = cost;
    }
    return best;
  }

  Instructions sweep(Instructions instructions, Condition condition, bool is_in_loop) {
    bool is_known = in_scope_.contains(condition.reg);
    Instructions done;
    Stretch stretch;
    const auto close = [&] {
      if (is_worth_a_branch(stretch.inside, is_in_loop))
        stretch.inside = behind_branch(std::move(stretch.inside), condition);
      std::ranges::move(stretch.inside, std::back_inserter(done));
      std::ranges::move(stretch.after, std::back_inserter(done));
      stretch = {};
    };
    for (Instruction& instruction : instructions) {
      if (stretch.passed > most_passed) close();
      bool needs_stretch = false;
      bool needs_after = false;
      for_each_input(instruction, [&](Reg input) {
        const auto made = stretch.is_made_inside.find(input);
        needs_stretch = needs_stretch || made != stretch.is_made_inside.end();
        needs_after = needs_after || (made != stretch.is_made_inside.end() && !made->second);
      });
      const bool belongs = is_known && demands_.of(instruction).contains(condition);
      if (!belongs && !stretch.inside.empty()) stretch.passed += cost_of(instruction);
      if (belongs || (needs_stretch && is_arithmetic(instruction))) {
        if (belongs && needs_after) close();
        for (const Reg output : instruction.outputs) stretch.is_made_inside[output] = belongs;
        (belongs ? stretch.inside : stretch.after).push_back(std::move(instruction));
        continue;
      }
      const auto is_overtaken = [&](const Instruction& earlier) { return may_overtake(instruction, earlier); };
      if (needs_stretch || !std::ranges::all_of(stretch.inside, is_overtaken)) close();
      if (defines_outputs(instruction) && std::ranges::count(instruction.outputs, condition.reg) > 0) is_known = true;
      done.push_back(std::move(instruction));
    }
    close();
    return done;
  }

  static bool is_worth_a_branch(const Instructions& stretch, bool is_in_loop) {
    int cost = 0;
    for (const Instruction& instruction : stretch) cost += cost_of(instruction);
    const bool holds_up_loads = is_in_loop && std::ranges::count(stretch, Code::load_global, &Instruction::code) > 0;
    return cost >= (holds_up_loads ? worth_holding_up_loads : worth_a_branch);
  }

  // What is read later becomes a variable, which has some value on the other path too.
  Instructions behind_branch(Instructions stretch, Condition condition) {
    std::map<Reg, int> inner_uses;
    for (const Instruction& instruction : stretch) for_each_input(instruction, [&](Reg reg) { ++inner_uses[reg]; });
    Instructions result;
    for (const Instruction& instruction : stretch) {
      for (std::size_t i = 0; i < instruction.outputs.size() && instruction.code != Code::move; ++i) {
        const Reg output = instruction.outputs[i];
        if (inner_uses[output] == uses_[output]) continue;
        program_.registers[output].kind = Register::Kind::variable;
        const bool has_fallback = is_load(instruction) && i + 1 < instruction.inputs.size() &&
                                  program_.registers[instruction.inputs[i + 1]].kind == Register::Kind::constant;
        result.push_back({.code = Code::move,
                          .inputs = {has_fallback ? instruction.inputs[i + 1] : zero_like(output)},
                          .outputs = {output},
                          .location = instruction.location});
      }
    }
    Instruction& branch = result.emplace_back(
        Instruction{.code = Code::branch, .inputs = {condition.reg}, .location = stretch.front().location});
    (condition.value ? branch.body : branch.otherwise) = std::move(stretch);
    ++uses_[condition.reg];
    return result;
  }

  Reg zero_like(Reg reg) {
    const DType dtype = program_.registers[reg].dtype;
    const auto [entry, is_new] = zeros_.try_emplace(dtype, static_cast<Reg>(program_.registers.size()));
    if (is_new) program_.registers.push_back({dtype, Register::Kind::constant});
    return entry->second;
  }

  Program& program_;
  Demands demands_;
  std::vector<int> uses_;
  std::set<Reg> in_scope_;  // Defined ahead of the instructions at hand, in the regions around them.
  std::map<DType, Reg> zeros_;
};

}  // namespace

void form_branches(Program& program) { BranchFormer(program).form(program.body, {}, false); }

}  // namespace safetile::detail::gpu
