#include "backends/gpu/passes/plan_pipelines.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail::gpu {
namespace {

constexpr int stage_alignment = bank_row_bytes * swizzle_rows;
constexpr int most_registers_ahead = 8;

class Planner {
 public:
  Planner(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts)
      : analysis_(analysis), choice_(choice), layouts_(layouts) {}

  PipelinePlan run() {
    plan_block(analysis_.function.body, nullptr);
    if (choice_.warp_specialized && analysis_.specialization.options.cluster != 1) plan_cluster();
    assign_slots();
    return std::move(plan_);
  }

 private:
  // Notes the products in `op` that read a staged tile where it lies.
  bool find_products(const Op& op, Value loaded, std::set<const Op*>& products) const {
    bool found = false;
    for (int i = layouts_.inputs.contains(&op) ? 1 : 0; op.code == Opcode::mma && i < 2; ++i)
      found = found || analysis_.source_of_view(op.operands[i]) == loaded;
    if (found) products.insert(&op);
    for (const ir::Block& region : op.regions) {
      for (const Op& inner : region.ops) found = find_products(inner, loaded, products) || found;
    }
    return found;
  }

  // What goes to registers is read where its load stands.
  void find_uses(const ir::Block& block, const Op& load, Ring& ring) const {
    const bool to_registers = !layouts_.values[load.result()].converted.empty();
    ring.first_use = ring.last_use = &load;
    for (const Op& user : block.ops) {
      if (!find_products(user, load.result(), ring.products)) continue;
      if (!to_registers && ring.first_use == &load) ring.first_use = &user;
      ring.last_use = &user;
    }
    ring.is_read_by_lanes = to_registers || std::ranges::any_of(ring.products, [&](const Op* product) {
      return !choice_.is_wgmma(*product);
    });
  }

  // Whether the value can be computed for a later turn of the loop; if so, adds what that takes to `needed`.
  bool can_run_ahead(Value value, const Op& loop, std::set<const Op*>& needed) const {
    if (!analysis_.is_inside(value, loop) || value == loop.regions[0].arguments[0]) return true;
    const Op* op = analysis_.definition(value);
    if (op == nullptr || (!analysis_.needs_no_other_thread(*op) && op->code != Opcode::broadcast)) return false;
    return needed.contains(op) || (std::ranges::all_of(op->operands, [&](Value operand) {
      return can_run_ahead(operand, loop, needed);
    }) && needed.insert(op).second);
  }

  bool address_can_run_ahead(const Op& load, const Op& loop, std::set<const Op*>& needed) const {
    // The last two operands, pad and mask, are constants.
    return std::all_of(load.operands.begin(), load.operands.end() - 2,
                       [&](Value operand) { return can_run_ahead(operand, loop, needed); });
  }

  void plan_read_ahead(const Op& loop) {
    ReadAhead ahead;
    std::set<const Op*> address_ops;
    int registers = 0;
    for (const Op& op : loop.regions[0].ops) {
      if (op.code != Opcode::load || choice_.staged_loads.contains(&op) || !ir::is_movable(analysis_.function, op))
        continue;
      const std::vector<Layout>& layouts = layouts_.values[op.result()].computed;
      // Unpacking narrow elements would wait for them at once.
      const bool is_packed = size_of(analysis_.type(op.result()).dtype) < word_bytes && analysis_.vector_width(op) > 1;
      if (layouts.size() != 1 || is_packed || registers + layouts.front().register_count() > most_registers_ahead)
        continue;
      if (!std::ranges::all_of(op.operands, [&](Value operand) { return can_run_ahead(operand, loop, address_ops); }))
        continue;
      registers += layouts.front().register_count();
      ahead.loads.push_back(&op);
    }
    for (const Op& op : loop.regions[0].ops) {
      if (address_ops.contains(&op)) ahead.address_ops.push_back(&op);
    }
    if (!ahead.loads.empty()) plan_.read_ahead[&loop] = std::move(ahead);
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
        find_uses(block, op, ring);
      } else if (!ring.is_in_loop() || !address_can_run_ahead(op, *parent, address_ops)) {
        continue;
      }
      // Only neighbours share a ring, so that the producer fills stages in the order in which they are awaited.
      if (std::exchange(interrupted, false) || rings.empty() || rings.back().first_use != ring.first_use ||
          rings.back().last_use != ring.last_use) {
        rings.push_back(ring);
      }
      Ring& joined = rings.back();
      const int bytes = layouts_.values[op.result()].shared->bytes();
      joined.loads.push_back({&op, joined.stage_bytes, bytes});
      joined.stage_bytes += round_up(bytes, stage_alignment);
      joined.products.merge(ring.products);
      joined.is_read_by_lanes = joined.is_read_by_lanes || ring.is_read_by_lanes;
    }
    for (const Op& op : block.ops) {
      if (address_ops.contains(&op) && !rings.empty()) rings.front().address_ops.push_back(&op);
    }
    if (choice_.warp_specialized && !rings.empty() && rings.front().is_in_loop()) plan_read_ahead(*parent);
    plan_.rings.insert(plan_.rings.end(), rings.begin(), rings.end());
  }

  // Both programs must load the same tile equally often, and each must be able to fetch half of it.
  bool can_share(const Op& load, int axis) const {
    const SharedLayout& layout = *layouts_.values[load.result()].shared;
    return analysis_.is_matrix(load) && (*analysis_.grid_dependence(load) >> axis & 1) == 0 &&
           layout.bytes() / layout.span() % (2 * swizzle_rows) == 0;
  }

  void plan_cluster() {
    int most_saved = 0;
    for (int axis = 0; axis < analysis_.specialization.grid_rank; ++axis) {
      if ((analysis_.specialization.even_grid_axes >> axis & 1) == 0) continue;
      int saved = 0;
      for (const Ring& ring : plan_.rings) {
        for (const Ring::Load& load : ring.loads)
          saved += ring.is_in_loop() && can_share(*load.op, axis) ? load.bytes : 0;
      }
      if (saved > most_saved) plan_.cluster_axis = axis;
      most_saved = std::max(most_saved, saved);
    }
    for (Ring& ring : plan_.rings) {
      for (Ring::Load& load : ring.loads)
        load.multicast = most_saved > 0 && ring.is_in_loop() && can_share(*load.op, plan_.cluster_axis);
    }
  }

  bool can_take_over(const Ring& ring, const Ring& earlier) const {
    const auto encloses = [&](const Ring& outer, const Ring& inner) {
      return analysis_.is_inside(inner.loads.front().op->result(), *outer.parent);
    };
    return ring.is_in_loop() && earlier.is_in_loop() && ring.stage_bytes == earlier.stage_bytes &&
           ring.has_multicast() == earlier.has_multicast() && !encloses(ring, earlier) && !encloses(earlier, ring);
  }

  void assign_slots() {
    for (auto ring = plan_.rings.begin(); ring != plan_.rings.end(); ++ring) {
      const auto blocks = [&](const Ring& earlier) {
        return earlier.slot == ring->slot && !can_take_over(*ring, earlier);
      };
      while (std::any_of(plan_.rings.begin(), ring, blocks)) ++ring->slot;
    }
  }

  const Analysis& analysis_;
  const ScheduleChoice& choice_;
  const LayoutPlan& layouts_;
  PipelinePlan plan_;
};

}  // namespace

bool Ring::has_multicast() const { return std::ranges::any_of(loads, &Load::multicast); }

int PipelinePlan::bytes_per_stage(bool in_loops) const {
  int bytes = 0;
  std::set<int> slots;
  for (const Ring& ring : rings)
    bytes += ring.is_in_loop() == in_loops && slots.insert(ring.slot).second ? ring.stage_bytes : 0;
  return bytes;
}

std::pair<const Ring*, const Ring::Load*> PipelinePlan::find(const Op& op) const {
  for (const Ring& ring : rings) {
    const auto load = std::ranges::find(ring.loads, &op, &Ring::Load::op);
    if (load != ring.loads.end()) return {&ring, &*load};
  }
  return {};
}

PipelinePlan plan_pipelines(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts) {
  return Planner(analysis, choice, layouts).run();
}

}  // namespace safetile::detail::gpu
