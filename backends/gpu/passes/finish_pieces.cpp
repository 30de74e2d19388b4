#include "backends/gpu/passes/finish_pieces.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

namespace safetile::detail::gpu {
namespace {

using Position = Instructions::iterator;

bool any_in(const Regs& regs, const std::set<Reg>& set) {
  return std::ranges::any_of(regs, [&](Reg reg) { return set.contains(reg); });
}

bool is_arithmetic(const Instruction& instruction) {
  constexpr std::array codes{Code::compute, Code::pack, Code::pack_cast, Code::unpack};
  return std::ranges::find(codes, instruction.code) != codes.end();
}

void finish_piece(const Program& program, Position wait, Position end) {
  const auto next_piece =
      std::find_if(wait, end, [](const Instruction& each) { return each.code == Code::warpgroup_fence; });
  std::set<Reg> from_piece(wait->outputs.begin(), wait->outputs.end());
  std::set<Reg> too_late;
  std::vector<bool> moves(end - next_piece);
  for (auto instruction = wait + 1; instruction != end; ++instruction) {
    const Regs& outputs = instruction->outputs;
    if (instruction >= next_piece && (!is_arithmetic(*instruction) || any_in(instruction->inputs, too_late))) {
      too_late.insert(outputs.begin(), outputs.end());
    } else if (any_in(instruction->inputs, from_piece)) {
      from_piece.insert(outputs.begin(), outputs.end());
    }
  }
  std::set<Reg> needed = std::move(from_piece);
  for (auto i = std::ssize(moves) - 1; i >= 0; --i) {
    const Instruction& instruction = next_piece[i];
    moves[i] = is_arithmetic(instruction) && any_in(instruction.outputs, needed);
    if (moves[i]) needed.insert(instruction.inputs.begin(), instruction.inputs.end());
  }
  Instructions early;
  Instructions late;
  for (std::ptrdiff_t i = 0; i < std::ssize(moves); ++i) (moves[i] ? early : late).push_back(std::move(next_piece[i]));
  // Pinned at the fence, or the vendor's compiler would move it all back to where the results are used.
  std::set<Reg> results;
  for (const Instruction& instruction : early) {
    for (const Reg input : instruction.inputs) results.erase(input);
    results.insert(instruction.outputs.begin(), instruction.outputs.end());
  }
  std::ranges::copy_if(results, std::back_inserter(late.front().inputs),
                       [&](Reg reg) { return size_of(program.registers[reg].dtype) == word_bytes; });
  std::ranges::move(late, std::ranges::move(early, next_piece).out);
}

void finish_all(const Program& program, Instructions& instructions) {
  for (auto instruction = instructions.begin(); instruction != instructions.end(); ++instruction) {
    finish_all(program, instruction->body);
    finish_all(program, instruction->otherwise);
    if (instruction->code == Code::warpgroup_wait && instruction->index == ends_piece)
      finish_piece(program, instruction, instructions.end());
  }
}

}  // namespace

void finish_pieces(Program& program) { finish_all(program, program.body); }

}  // namespace safetile::detail::gpu
