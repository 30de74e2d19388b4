#include "backends/gpu/passes/group_loads.hpp"

#include <algorithm>
#include <set>

namespace safetile::detail::gpu {
namespace {

using Position = std::list<ir::Op>::iterator;

// More loads than this at once would cost more in registers than they hide in latency.
constexpr int most_loads = 6;

bool is_light(const ir::Op& op) {
  return ir::is_elementwise(op.code) || ir::info(op.code).form == ir::Form::leaf || op.code == Opcode::broadcast ||
         op.code == Opcode::reshape || op.code == Opcode::permute;
}

// Moves later loads up behind `first`, and what they need in front of it. Returns the end of the group.
Position gather_behind(std::list<ir::Op>& ops, Position first) {
  auto last = first;
  std::set<ir::Value> dependent{first->result()};
  const auto is_dependent = [&](ir::Value value) { return dependent.contains(value); };
  int loads = 1;
  for (auto op = std::next(first);
       op != ops.end() && loads < most_loads && (is_light(*op) || op->code == Opcode::load);) {
    const auto current = op++;
    // Loads that must wait count too, or each in a chain of them would search to the chain's end.
    if (current->code == Opcode::load) ++loads;
    if (std::ranges::any_of(current->operands, is_dependent)) {
      dependent.insert(current->result());
    } else if (current->code != Opcode::load) {
      ops.splice(first, ops, current);
    } else {
      dependent.insert(current->result());
      ops.splice(std::next(last), ops, current);
      last = current;
    }
  }
  return std::next(last);
}

void group(ir::Block& block) {
  for (auto op = block.ops.begin(); op != block.ops.end();) {
    for (ir::Block& region : op->regions) group(region);
    op = op->code == Opcode::load ? gather_behind(block.ops, op) : std::next(op);
  }
}

}  // namespace

void group_loads(ir::Function& function) { group(function.body); }

}  // namespace safetile::detail::gpu
