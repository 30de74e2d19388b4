#include "backends/gpu/simulator/register_map.hpp"

#include <algorithm>

#include "backends/gpu/simulator/violation.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

/// Finds, in the order of the text, where each value is written and where it is last needed.
class Lifetimes {
 public:
  struct Range {
    int first = -1;
    int last = -1;
    int depth = -1;  ///< Of the region that defines it, or -1 outside that region.
  };

  explicit Lifetimes(const Program& program) : program_(&program), ranges_(program.registers.size()) {
    visit(program.body);
  }

  const Range& operator[](Reg reg) const { return ranges_[reg]; }
  const Regs& in_order_of_definition() const { return defined_; }
  int positions() const { return position_ + 1; }

 private:
  Register::Kind kind_of(Reg reg, const Instruction& instruction) const {
    if (reg < 0 || reg >= std::ssize(ranges_))
      fail("{} names register {}, which is unknown", describe(instruction), reg);
    return program_->registers[reg].kind;
  }

  void read(Reg reg, const Instruction& instruction) {
    if (kind_of(reg, instruction) != Register::Kind::value) return;
    if (ranges_[reg].depth < 0) fail("{} reads value {} where it is not defined", describe(instruction), reg);
    used_[ranges_[reg].depth].push_back(reg);
  }

  void visit(const Instructions& region) {
    const int depth = static_cast<int>(used_.size());
    used_.emplace_back();
    const std::size_t defined_before = defined_.size();
    for (const Instruction& instruction : region) {
      ++position_;
      if (instruction.guard != no_reg) read(instruction.guard, instruction);
      for (const Reg reg : instruction.inputs) read(reg, instruction);
      for (const Reg reg : instruction.outputs) {
        const Register::Kind kind = kind_of(reg, instruction);
        if (kind == Register::Kind::variable) continue;
        if (kind == Register::Kind::constant || ranges_[reg].first >= 0) {
          fail("{} overwrites register {}, which is not a variable", describe(instruction), reg);
        }
        ranges_[reg] = {position_, position_, depth};
        defined_.push_back(reg);
      }
      visit(instruction.body);
      visit(instruction.otherwise);
      // A value that is used inside a loop must outlast the whole loop.
      for (const Reg reg : used_[depth]) ranges_[reg].last = position_;
      used_[depth].clear();
    }
    for (std::size_t index = defined_before; index < defined_.size(); ++index) ranges_[defined_[index]].depth = -1;
    used_.pop_back();
  }

  const Program* program_;
  std::vector<Range> ranges_;
  Regs defined_;
  std::vector<Regs> used_;  ///< For each open region, its values that its current instruction reads.
  int position_ = 0;
};

}  // namespace

RegisterMap map_registers(const Program& program) {
  RegisterMap map;
  map.rows.resize(program.registers.size());
  for (Reg reg = 0; reg < std::ssize(program.registers); ++reg) {
    const Register& info = program.registers[reg];
    if (info.kind == Register::Kind::constant) {
      map.rows[reg] = static_cast<int>(map.constants.size()) / program.lanes;
      map.constants.insert(map.constants.end(), program.lanes, info.bits);
    } else if (info.kind == Register::Kind::variable) {
      map.rows[reg] = map.row_count++;
      map.lasting.push_back(reg);
    }
  }

  const Lifetimes lifetimes(program);
  std::vector<std::vector<int>> freed_at(lifetimes.positions());
  std::vector<int> free_rows;
  int position = 0;
  for (const Reg reg : lifetimes.in_order_of_definition()) {
    for (; position < lifetimes[reg].first; ++position) {
      free_rows.insert(free_rows.end(), freed_at[position].begin(), freed_at[position].end());
    }
    if (free_rows.empty()) free_rows.push_back(map.row_count++);
    map.rows[reg] = free_rows.back();
    free_rows.pop_back();
    freed_at[lifetimes[reg].last].push_back(map.rows[reg]);
  }

  walk(program.body, [&](const Instruction& instruction) {
    map.has_warpgroup_mma = map.has_warpgroup_mma || instruction.code == Code::warpgroup_mma;
  });
  return map;
}

}  // namespace safetile::detail::gpu::simulator
