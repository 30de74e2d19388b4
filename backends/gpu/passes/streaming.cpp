#include "backends/gpu/passes/streaming.hpp"

namespace safetile::detail::gpu {
namespace {

// The last loop is a second pass if it reads a Ref of the program's own that an earlier loop has read.
std::set<const Op*> find_second_pass(const Analysis& analysis) {
  std::set<const Op*> accesses;
  std::set<int> read_before;
  for (const Op& loop : analysis.function.body.ops) {
    if (loop.code != Opcode::for_loop || ir::contains(loop.regions[0], Opcode::mma)) continue;
    std::set<int> read;
    std::set<const Op*> stores;
    accesses.clear();
    ir::walk(loop.regions[0], [&](const Op& op) {
      if (op.code == Opcode::store) stores.insert(&op);
      if (op.code != Opcode::load || !ir::is_movable(analysis.function, op) ||
          analysis.grid_dependence(op).value_or(0) == 0) {
        return;
      }
      read.insert(op.attributes.parameter);
      if (read_before.contains(op.attributes.parameter)) accesses.insert(&op);
    });
    if (!accesses.empty()) accesses.merge(stores);
    read_before.merge(read);
  }
  return accesses;
}

}  // namespace

std::set<const Op*> find_streaming_accesses(const Analysis& analysis) {
  std::set<const Op*> accesses = find_second_pass(analysis);
  // Rows that are gathered from a table may be wanted again by any program, and the results by none.
  bool looks_up = false;
  ir::walk(analysis.function.body, [&](const Op& op) {
    looks_up =
        looks_up || (op.code == Opcode::gather && ir::is_movable(analysis.function, op) && analysis.unit_axis(op) >= 0);
    if (looks_up && op.code == Opcode::store) accesses.insert(&op);
  });
  return accesses;
}

}  // namespace safetile::detail::gpu
