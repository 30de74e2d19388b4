#include "ir/passes/hoist_invariants.hpp"

#include <algorithm>
#include <set>

namespace safetile::detail::ir {
namespace {

void add_inputs(const Op& op, std::set<Value>& inputs) {
  inputs.insert(op.operands.begin(), op.operands.end());
  for (const Block& region : op.regions) {
    for (const Op& inner : region.ops) add_inputs(inner, inputs);
    inputs.insert(region.yields.begin(), region.yields.end());
  }
}

// A `do_while` might not end where the loop around it would never have run it.
bool is_pure(const Function& function, const Op& op) {
  if (op.regions.empty()) return is_movable(function, op) && op.code != Opcode::insert;
  return op.code != Opcode::do_while && std::ranges::all_of(op.regions, [&](const Block& region) {
    return std::ranges::all_of(region.ops, [&](const Op& inner) { return is_pure(function, inner); });
  });
}

std::list<Op> take_invariants(const Function& function, Block& body) {
  std::set<Value> varying(body.arguments.begin(), body.arguments.end());
  std::vector<std::list<Op>::iterator> invariants;
  for (auto op = body.ops.begin(); op != body.ops.end(); ++op) {
    std::set<Value> inputs;
    add_inputs(*op, inputs);
    if (is_pure(function, *op) && std::ranges::none_of(inputs, [&](Value input) { return varying.contains(input); })) {
      invariants.push_back(op);
    } else {
      varying.insert(op->results.begin(), op->results.end());
    }
  }
  // What only rearranges a tile costs nothing where it is used, and registers elsewhere.
  std::list<Op> taken;
  std::set<Value> needed;
  for (auto op = invariants.rbegin(); op != invariants.rend(); ++op) {
    if (info((*op)->code).form == Form::rearrange && !needed.contains((*op)->result())) continue;
    add_inputs(**op, needed);
    taken.splice(taken.begin(), body.ops, *op);
  }
  return taken;
}

void hoist(const Function& function, Block& block) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    for (Block& region : op->regions) hoist(function, region);
    if (op->code == Opcode::for_loop) block.ops.splice(op, take_invariants(function, op->regions[0]));
  }
}

}  // namespace

void hoist_invariants(Function& function) { hoist(function, function.body); }

}  // namespace safetile::detail::ir
