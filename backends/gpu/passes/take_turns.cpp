#include "backends/gpu/passes/take_turns.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail::gpu {
namespace {

// With less arithmetic than this in a turn, the barriers would cost more than they hide.
constexpr int least_arithmetic = 64;

bool drains(const Instruction& instruction) {
  return instruction.code == Code::warpgroup_wait && instruction.count == 0;
}

bool is_event(const Instruction& instruction) {
  return instruction.code == Code::warpgroup_commit || drains(instruction);
}

bool gains_by_turns(const Instructions& body) {
  int arithmetic = 0;
  int events = 0;
  bool meets = false;
  bool fetches_a = false;
  walk(body, [&](const Instruction& instruction) {
    arithmetic += instruction.code == Code::compute ? 1 : 0;
    // Warpgroups that ran in step would both fetch an A into registers while the tensor cores idle.
    fetches_a = fetches_a || (instruction.code == Code::warpgroup_mma && instruction.inputs.size() > 2);
    events += is_event(instruction) ? 1 : 0;
    // A warpgroup that held the baton at a barrier would wait for the other for ever.
    meets = meets || instruction.code == Code::barrier;
  });

  return !meets && (fetches_a || arithmetic >= least_arithmetic) && events == std::ranges::count_if(body, is_event) &&
         std::ranges::any_of(body, drains);
}

// The baton is held through each run of products with no wait for all among them. Returns whether a run reaches into
// the next turn.
bool hold_through_runs(Instructions& body, const Baton& baton) {
  const auto next_event = [&](Instructions::const_iterator from) {
    const auto found = std::find_if(from, body.cend(), is_event);
    return (found == body.cend() ? std::ranges::find_if(body, is_event) : found)->code;
  };
  const bool wraps = next_event(body.cbegin()) == Code::warpgroup_commit &&
                     std::find_if(body.rbegin(), body.rend(), is_event)->code == Code::warpgroup_commit;
  Instructions result;
  bool holds = wraps;
  for (auto instruction = body.cbegin(); instruction != body.cend(); ++instruction) {
    result.push_back(*instruction);
    // After the fence, since ptxas would put off work on the operands until then.
    if (instruction->code == Code::warpgroup_fence && !std::exchange(holds, true)) result.push_back(baton.take);
    if (instruction->code == Code::warpgroup_commit && next_event(instruction + 1) == Code::warpgroup_wait) {
      result.push_back(baton.pass);
      holds = false;
    }
  }
  body = std::move(result);
  return wraps;
}

}  // namespace

bool take_turns(Instructions& instructions, const Baton& baton) {
  bool any = false;
  for (auto instruction = instructions.begin(); instruction != instructions.end(); ++instruction) {
    if (instruction->code != Code::loop || !gains_by_turns(instruction->body)) {
      any = take_turns(instruction->body, baton) || any;
      any = take_turns(instruction->otherwise, baton) || any;
      continue;
    }
    any = true;
    if (!hold_through_runs(instruction->body, baton)) continue;
    instruction = instructions.insert(instruction, baton.take);
    instruction = instructions.insert(instruction + 2, baton.pass);
  }
  return any;
}

}  // namespace safetile::detail::gpu
