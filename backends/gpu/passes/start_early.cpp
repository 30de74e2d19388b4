#include "backends/gpu/passes/start_early.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace safetile::detail::gpu {

constexpr std::size_t most_pinned = 4;

void start_early(Program& program) {
  // The predecessor may still be writing the inputs, and ptxas is free to lift a read-only load over the wait.
  walk(program.body, [](Instruction& instruction) {
    if (instruction.code == Code::load_global) instruction.read_only = false;
  });
  // What needs no memory is done while the predecessor runs, the first addresses above all.
  Instructions before;
  // Signalling before the wait would let a whole chain start and wait at once, which is slower.
  Instructions after{{.code = Code::await_predecessor}, {.code = Code::launch_dependents}};
  std::set<Reg> ready;
  const auto is_ready = [&](Reg reg) {
    return ready.contains(reg) || program.registers[reg].kind == Register::Kind::constant;
  };
  for (Instruction& instruction : program.body) {
    const Code code = instruction.code;
    const bool is_pure =
        code == Code::compute || code == Code::thread_id || code == Code::block_id || code == Code::parameter;
    const bool is_early = is_pure && std::ranges::all_of(instruction.inputs, is_ready);
    if (is_early) ready.insert(instruction.outputs[0]);
    Regs& pinned = after.front().inputs;
    if ((code == Code::load_global || code == Code::store_global) && is_ready(instruction.inputs[0]) &&
        pinned.size() < most_pinned) {
      pinned.push_back(instruction.inputs[0]);
    }
    (is_early ? before : after).push_back(std::move(instruction));
  }
  // No thread can end without waiting, so a kernel that waits for this one has waited for all before it.
  program.body = std::move(before);
  std::ranges::move(after, std::back_inserter(program.body));
  program.plan.starts_early = true;
}

}  // namespace safetile::detail::gpu
