// Decides how long each wgmma product stays in flight: until something needs its sum, even if that is in the loop's
// next turn. Products finish in the order in which they start, so a wait says only how many may be left.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

struct Flight {
  const Op* product = nullptr;
  /// What its sum is known as: its result, or in the next turn the loop's argument. None once a later product has
  /// taken the sum over.
  Value value = ir::no_value;
  bool from_last_turn = false;
  bool is_behind_branch = false;
};

struct Wait {
  std::vector<Flight> landed;
  int left = 0;
};

struct WaitPlan {
  std::map<const Op*, Wait> before;
  std::map<const ir::Block*, Wait> at_end;
  /// By loop: what a turn leaves to the next.
  std::map<const Op*, std::vector<Flight>> left_running;
  /// The products that work in the variables of a carried value, with the loop's argument for it.
  std::map<const Op*, Value> carriers;
  /// The products that add to a sum still in flight.
  std::set<const Op*> continuing;
  /// Products whose sums do not fit beside the carried values. They run a piece at a time, and are never left in
  /// flight.
  std::set<const Op*> in_pieces;
  /// The product that must land before a ring's stage is free. Other rings are free after their last use.
  std::map<const Ring*, const Op*> last_readers;
  /// The consumers need every register that the producer can do without.
  bool is_short_of_registers = false;
};

/// With one stage, a turn must free it before the next can start, so nothing is left running.
WaitPlan plan_waits(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts,
                    const PipelinePlan& pipelines, int stages);

}  // namespace safetile::detail::gpu
