#include "backends/gpu/passes/start_early.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

namespace safetile::detail::gpu {

namespace {

constexpr std::size_t most_pinned = 4;

bool reaches_global_memory(const Instruction& instruction) {
  constexpr std::array codes{Code::load_global, Code::store_global, Code::atomic_global, Code::raise,
                             Code::print,       Code::copy_async,   Code::tensor_load,   Code::tensor_store};
  return std::ranges::find(codes, instruction.code) != codes.end() ||
         std::ranges::any_of(instruction.body, reaches_global_memory) ||
         std::ranges::any_of(instruction.otherwise, reaches_global_memory);
}

}  // namespace

void start_early(Program& program) {
  // The predecessor may still be writing the inputs, and ptxas is free to lift a read-only load over the wait.
  walk(program.body, [](Instruction& instruction) {
    if (instruction.code == Code::load_global) instruction.read_only = false;
  });
  // What needs no memory is done while the predecessor runs, such as barriers and the first addresses.
  Instructions before;
  // Signalling before the wait would let a whole chain start and wait at once, which is slower.
  Instructions after{{.code = Code::await_predecessor}, {.code = Code::launch_dependents}};
  std::set<Reg> ready;
  const auto is_ready = [&](Reg reg) {
    return ready.contains(reg) || program.registers[reg].kind == Register::Kind::constant;
  };
  bool has_waited = false;
  for (Instruction& instruction : program.body) {
    const Code code = instruction.code;
    const bool is_pure = code == Code::compute || code == Code::add_elements || code == Code::thread_id ||
                         code == Code::block_id || code == Code::parameter;
    has_waited = has_waited || reaches_global_memory(instruction);
    const bool is_early = !has_waited || (is_pure && std::ranges::all_of(instruction.inputs, is_ready));
    if (is_early) ready.insert(instruction.outputs.begin(), instruction.outputs.end());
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
