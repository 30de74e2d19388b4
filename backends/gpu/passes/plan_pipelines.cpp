#include "backends/gpu/passes/plan_pipelines.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail::gpu {
namespace {

constexpr int stage_alignment = bank_row_bytes * swizzle_rows;

class Planner {
 public:
  Planner(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts)
      : analysis_(analysis), choice_(choice), layouts_(layouts) {}

  PipelinePlan run() {
    plan_block(analysis_.function.body, nullptr);
    if (choice_.warp_specialized && analysis_.specialization.options.cluster != 1) plan_cluster();
    return std::move(plan_);
  }

 private:
  int bytes(const Op& load) const { return layouts_.values[load.result()].shared->bytes(); }

  bool multiplies(const Op& op, Value loaded) const {
    bool found = op.code == Opcode::mma && (analysis_.source_of_view(op.operands[0]) == loaded ||
                                            analysis_.source_of_view(op.operands[1]) == loaded);
    for (const ir::Block& region : op.regions) {
      found = found || std::ranges::any_of(region.ops, [&](const Op& inner) { return multiplies(inner, loaded); });
    }
    return found;
  }

  // Whether the value can be computed for a later turn of the loop; if so, adds what that takes to `needed`.
  bool can_run_ahead(Value value, const Op& loop, std::set<const Op*>& needed) const {
    if (!analysis_.is_inside(value, loop) || value == loop.regions[0].arguments[0]) return true;
    const Op* op = analysis_.definition(value);
    if (op == nullptr || !op->regions.empty() || !ir::is_movable(analysis_.function, *op) ||
        ir::element_count(analysis_.type(value).shape) > 1 || op->code == Opcode::mma || op->code == Opcode::extract ||
        op->code == Opcode::insert) {
      return false;
    }
    return needed.contains(op) || (std::ranges::all_of(op->operands, [&](Value operand) {
      return can_run_ahead(operand, loop, needed);
    }) && needed.insert(op).second);
  }

  bool address_can_run_ahead(const Op& load, const Op& loop, std::set<const Op*>& needed) const {
    // The last two operands, pad and mask, are constants.
    return std::all_of(load.operands.begin(), load.operands.end() - 2,
                       [&](Value operand) { return can_run_ahead(operand, loop, needed); });
  }

  void plan_block(const ir::Block& block, const Op* parent) {
    std::vector<Ring> rings;
    std::set<const Op*> address_ops;
    bool interrupted = false;
    for (const Op& op : block.ops) {
      for (const ir::Block& region : op.regions) plan_block(region, &op);
      interrupted = interrupted || (choice_.warp_specialized && ir::info(op.code).form == ir::Form::control);
      if (!choice_.staged_loads.contains(&op)) continue;
      Ring ring{.parent = parent};
      if (choice_.warp_specialized) {
        for (const Op& user : block.ops) {
          if (multiplies(user, op.result())) ring.last_use = &user;
        }
      } else if (!ring.is_in_loop() || !address_can_run_ahead(op, *parent, address_ops)) {
        continue;
      }
      // Only neighbours share a ring, so that the producer fills stages in the order in which they are awaited.
      if (std::exchange(interrupted, false) || rings.empty() || rings.back().last_use != ring.last_use)
        rings.push_back(ring);
      rings.back().loads.push_back({&op, rings.back().stage_bytes});
      rings.back().stage_bytes += (bytes(op) + stage_alignment - 1) / stage_alignment * stage_alignment;
    }
    for (const Op& op : block.ops) {
      if (address_ops.contains(&op) && !rings.empty()) rings.front().address_ops.push_back(&op);
    }
    plan_.rings.insert(plan_.rings.end(), rings.begin(), rings.end());
  }

  // Both programs must load the same tile equally often, and each must be able to fetch half of it.
  bool can_share(const Op& load, int axis) const {
    const SharedLayout& layout = *layouts_.values[load.result()].shared;
    return (*analysis_.grid_dependence(load) >> axis & 1) == 0 &&
           layout.bytes() / layout.span() % (2 * swizzle_rows) == 0;
  }

  void plan_cluster() {
    int most_saved = 0;
    for (int axis = 0; axis < analysis_.specialization.grid_rank; ++axis) {
      if ((analysis_.specialization.even_grid_axes >> axis & 1) == 0) continue;
      int saved = 0;
      for (const Ring& ring : plan_.rings) {
        for (const Ring::Load& load : ring.loads)
          saved += ring.is_in_loop() && can_share(*load.op, axis) ? bytes(*load.op) : 0;
      }
      if (saved > most_saved) plan_.cluster_axis = axis;
      most_saved = std::max(most_saved, saved);
    }
    for (Ring& ring : plan_.rings) {
      for (Ring::Load& load : ring.loads)
        load.multicast = most_saved > 0 && ring.is_in_loop() && can_share(*load.op, plan_.cluster_axis);
    }
  }

  const Analysis& analysis_;
  const ScheduleChoice& choice_;
  const LayoutPlan& layouts_;
  PipelinePlan plan_;
};

}  // namespace

bool Ring::has_multicast() const { return std::ranges::any_of(loads, &Load::multicast); }

int PipelinePlan::bytes_per_stage() const {
  int bytes = 0;
  for (const Ring& ring : rings) bytes += ring.is_in_loop() ? ring.stage_bytes : 0;
  return bytes;
}

PipelinePlan plan_pipelines(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts) {
  return Planner(analysis, choice, layouts).run();
}

}  // namespace safetile::detail::gpu
