#include "backends/cpu/scratch.hpp"

#include <algorithm>
#include <vector>

namespace safetile::detail::cpu {
namespace {

using ir::Op;
using ir::Value;

constexpr std::int64_t cache_line = 64;

class Allocator {
 public:
  Allocator(const ir::Function& function, const Fusion& fusion)
      : function_(function), fusion_(fusion), definitions_(ir::find_definitions(function)) {}

  ScratchPlan run() && {
    ir::walk(function_.body, [&](const Op& op) { place(op); });
    return std::move(plan_);
  }

 private:
  struct Lease {
    std::int64_t end;
    int until;
  };

  std::int64_t elements(Value value) const { return ir::element_count(function_.type(value).shape); }
  std::int64_t bytes(Value value) const { return elements(value) * size_of(function_.type(value).dtype); }

  // First fit. Calls come in order of `from`.
  std::int64_t allocate(std::int64_t size, int from, int until) {
    std::erase_if(leases_, [&](const auto& lease) { return lease.second.until < from; });
    size = (size + cache_line - 1) / cache_line * cache_line;
    std::int64_t offset = 0;
    for (const auto& [start, lease] : leases_) {
      if (offset + size <= start) break;
      offset = lease.end;
    }
    leases_[offset] = {offset + size, until};
    plan_.bytes = std::max(plan_.bytes, offset + size);
    return offset;
  }

  // Whether the step at `time` may overwrite a tile.
  bool is_free_at(Value value, int time) const {
    const Reads& reads = fusion_.reads[value];
    return reads.empty() || reads.rbegin()->first < time || (reads.rbegin()->first == time && reads.rbegin()->second);
  }

  // Whether the body can make the next value of a carried tile right where the old one is.
  bool can_replace(const Op& loop, Value argument, Value yielded) const {
    const Op* const op = definitions_[yielded];
    if (op == nullptr || !fusion_.is_stored[yielded] || plan_.tiles.contains(yielded)) return false;
    const int time = fusion_.timeline.time(*op);
    return time > fusion_.timeline.time(loop) && op->regions.empty() && is_free_at(argument, time);
  }

  void place_carried(const Op& loop, int last_step) {
    const ir::Values arguments = ir::carried_arguments(loop);
    const ir::Values yields = ir::carried_yields(loop);
    const int count = static_cast<int>(arguments.size());
    for (int i = 0; i < count; ++i) {
      if (!fusion_.is_stored[arguments[i]]) continue;
      const std::int64_t home = plan_.tiles[arguments[i]] = plan_.tiles.at(loop.results[i]);
      if (can_replace(loop, arguments[i], yields[i])) {
        plan_.tiles[yields[i]] = home;
      } else if (yields[i] != arguments[i] && !is_free_at(arguments[i], last_step - count + i)) {
        plan_.staging[arguments[i]] = allocate(bytes(arguments[i]), fusion_.timeline.time(loop), last_step);
      }
    }
  }

  void place(const Op& op) {
    const Timeline& timeline = fusion_.timeline;
    const int start = timeline.time(op);
    const int end = op.regions.empty()
                        ? start
                        : timeline.yield_time(op.regions.back()) + static_cast<int>(op.regions.back().yields.size());
    // These work in memory even on a scalar.
    const int parameter = op.attributes.parameter;
    const bool in_memory = op.code == Opcode::insert || (ir::info(op.code).form == ir::Form::indexed_access &&
                                                         function_.parameters[parameter].kind == ParameterKind::atomic);
    for (const Value result : op.results) {
      const bool stored = fusion_.is_stored[result] || (in_memory && function_.type(result).is_scalar());
      if (!stored || plan_.tiles.contains(result)) continue;
      int until = end;
      for (const auto& read : fusion_.reads[result]) until = std::max(until, timeline.horizon(start, read.first));
      plan_.tiles[result] = allocate(bytes(result), start, until);
    }
    if (op.code == Opcode::for_loop || op.code == Opcode::do_while) place_carried(op, end);
    if (op.code == Opcode::mma) {
      const std::int64_t count = elements(op.operands[0]) + elements(op.operands[1]);
      plan_.factors[op.result()] = allocate(count * size_of(function_.type(op.result()).dtype), start, start);
    }
  }

  const ir::Function& function_;
  const Fusion& fusion_;
  std::vector<const Op*> definitions_;
  std::map<std::int64_t, Lease> leases_;  // By offset.
  ScratchPlan plan_;
};

}  // namespace

ScratchPlan plan_scratch(const ir::Function& function, const Fusion& fusion) {
  return Allocator(function, fusion).run();
}

}  // namespace safetile::detail::cpu
