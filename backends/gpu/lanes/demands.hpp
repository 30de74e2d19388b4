// Finds the conditions that must hold for the work of an instruction to matter.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

struct Condition {
  Reg reg;
  bool value;

  friend auto operator<=>(const Condition&, const Condition&) = default;
};

using Conditions = std::set<Condition>;

/// Whether an instruction's outputs depend on its own thread's inputs alone, and it can run on any.
bool is_arithmetic(const Instruction& instruction);
bool is_load(const Instruction& instruction);

class Demands {
 public:
  /// A choice that only matters under its own condition loses its other arm.
  explicit Demands(Program& program);

  /// Where one of these is false the instruction may be skipped, if its outputs then are a load's fallbacks, or zero.
  Conditions of(const Instruction& instruction) const;
  /// The condition, and those that it joins.
  Conditions implied_by(Condition condition) const;

 private:
  struct Logic {
    Opcode opcode = Opcode::constant;
    Regs inputs{};
  };

  void trace_back(Instructions& instructions);
  void trace_arithmetic(Instruction& instruction);
  void need(Reg reg, const Conditions& only_if);
  Conditions of_outputs(const Instruction& instruction) const;

  const Program& program_;
  std::vector<Logic> logic_;
  std::vector<std::optional<Conditions>> demands_;  // By register; nothing until a use is seen.
};

}  // namespace safetile::detail::gpu
