// Prints the thread-level IR in the C++ that CUDA and HIP have in common. A vendor adds the rest.
#pragma once

#include <string>
#include <vector>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// The name of the device function: the kernel's, made an identifier.
std::string entry_name(const Program& program);
/// A register's name in the source, or a constant's value.
std::string name_of(const Program& program, Reg reg);
/// What an atomic instruction leaves in place of the value called `old`.
std::string updated_value(const Program& program, const Instruction& atomic);

class SourcePrinter {
 public:
  SourcePrinter(const SourcePrinter&) = delete;
  SourcePrinter& operator=(const SourcePrinter&) = delete;
  virtual ~SourcePrinter() = default;

 protected:
  /// `initializer` follows the name of each register that is declared before it has a value.
  SourcePrinter(const Program& program, std::string initializer);

  /// The device function from its name on. `parameters` come before those of the plan, and `prologue` before the body.
  std::string print_function(std::vector<std::string> parameters, const std::string& prologue);

  /// The expression for an instruction's one output; empty if it needs a statement.
  virtual std::string value(const Instruction& instruction) const;
  /// With its guard. The outputs are already declared.
  virtual std::string statement(const Instruction& instruction) const = 0;

  const Program& program() const { return program_; }
  DType dtype(Reg reg) const { return program_.registers[reg].dtype; }
  std::string name(Reg reg) const { return name_of(program_, reg); }
  std::vector<std::string> names(const Regs& regs) const;
  bool is_value(Reg reg) const { return program_.registers[reg].kind == Register::Kind::value; }

 private:
  std::string declaration(Reg reg) const;
  void print_line_directive(Location location);
  void print(const Instructions& instructions, std::size_t depth);

  const Program& program_;
  std::string initializer_;
  std::string text_;
  Location location_;
  int unrollable_loops_ = 0;
};

}  // namespace safetile::detail::gpu
