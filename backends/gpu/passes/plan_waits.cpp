#include "backends/gpu/passes/plan_waits.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

// What a consumer can give to tiles, of its 232 or 240 registers.
constexpr int many_tile_registers = 192;
constexpr int most_tile_registers = 208;

using Flights = std::vector<Flight>;

bool uses(const Op& op, Value value) {
  const auto inside = [&](const ir::Block& region) {
    return std::ranges::count(region.yields, value) > 0 ||
           std::ranges::any_of(region.ops, [&](const Op& inner) { return uses(inner, value); });
  };
  return std::ranges::count(op.operands, value) > 0 || std::ranges::any_of(op.regions, inside);
}

class Planner {
 public:
  Planner(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts,
          const PipelinePlan& pipelines, int stages)
      : analysis_(analysis), choice_(choice), layouts_(layouts), pipelines_(pipelines), stages_(stages) {}

  WaitPlan run() {
    for (const auto& entry : choice_.instructions) {
      const Op& product = *entry.first;
      if (!choice_.is_wgmma(product) || !makes_a_anew(product)) continue;
      makers_of_a_.insert({&product, analysis_.definition(analysis_.source_of_view(product.operands[0]))});
    }
    plan_block(analysis_.function.body, nullptr);
    return std::move(plan_);
  }

 private:
  // A resident tile that is only indexed has none.
  int registers(Value value) const {
    const std::vector<Layout>& computed = layouts_.values[value].computed;
    return computed.empty() ? 0 : computed.front().register_count();
  }

  bool stays_put(Value sum) const {
    const Placement& placement = layouts_.values[sum];
    return analysis_.use_count(sum) == 1 && placement.converted.empty() && !placement.shared;
  }

  // Whether an operand is written to shared memory anew in each turn.
  bool reads_scratch(const Op& product, const Op& loop) const {
    const int first = layouts_.inputs.contains(&product) ? 1 : 0;
    return std::any_of(product.operands.begin() + first, product.operands.begin() + 2, [&](Value operand) {
      const Value source = analysis_.source_of_view(operand);
      return analysis_.is_inside(source, loop) && !choice_.staged_loads.contains(analysis_.definition(source));
    });
  }

  bool fetches_a_across(const Op& product) const {
    const std::optional<MatrixInstruction>& instruction = choice_.instructions.at(&product);
    return instruction && instruction->a_transposed;
  }

  bool makes_a_anew(const Op& product) const {
    const Op* loop = analysis_.parent(product);
    return layouts_.inputs.contains(&product) &&
           (loop == nullptr || loop->code != Opcode::for_loop || analysis_.is_inside(product.operands[0], *loop));
  }

  void find_carriers(const Op& loop) {
    const ir::Values arguments = ir::carried_arguments(loop);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      carried_ += registers(arguments[i]);
      Value sum = ir::carried_yields(loop)[i];
      for (const Op* op = analysis_.definition(sum);
           op != nullptr && choice_.is_wgmma(*op) && analysis_.parent(*op) == &loop && stays_put(sum);
           op = analysis_.definition(sum = op->operands[2])) {
        plan_.carriers[op] = arguments[i];
      }
    }
    for (const Op& op : loop.regions[0].ops) {
      if (choice_.is_wgmma(op) && !plan_.carriers.contains(&op) && analysis_.constant(op.operands[2]) == Bits{0} &&
          carried_ + (fetches_a_across(op) ? registers_of(op) : registers(op.result())) > most_tile_registers) {
        plan_.in_pieces.insert(&op);
        plan_.is_short_of_registers = true;
      }
    }
  }

  bool continues(const Op& op, const Flight& flight) const {
    if (!choice_.is_wgmma(op) || flight.value != op.operands[2] || !stays_put(flight.value)) return false;
    const auto carrier = [&](const Op* product) {
      const auto found = plan_.carriers.find(product);
      return found == plan_.carriers.end() ? ir::no_value : found->second;
    };
    return carrier(&op) == carrier(flight.product);
  }

  bool must_land_before(const Flight& flight, const Op& op) const {
    const auto multiplies = [](const ir::Block& region) { return ir::contains(region, Opcode::mma); };
    if (plan_.in_pieces.contains(&op) || std::ranges::any_of(op.regions, multiplies)) return true;
    if (analysis_.target.waits_for_products && !choice_.is_wgmma(op) && !choice_.staged_loads.contains(&op) &&
        !analysis_.is_view(op))
      return true;
    // The registers of its A are about to be written again.
    if (flight.from_last_turn && &op == flight.product && makes_a_anew(op)) return true;
    // ptxas lets an A be made while products run only if it can move that work ahead of them.
    if ((flight.from_last_turn || flight.is_behind_branch) && makers_of_a_.contains(&op)) return true;
    if (flight.value == ir::no_value || continues(op, flight)) return false;
    const auto carrier = plan_.carriers.find(&op);
    return uses(op, flight.value) || (carrier != plan_.carriers.end() && carrier->second == flight.value);
  }

  // Takes out the newest flight that must land, and so all before it.
  template <class Predicate>
  static Wait land(Flights& flights, const Predicate& must_land) {
    const auto end = std::find_if(flights.rbegin(), flights.rend(), must_land).base();
    Wait wait{{flights.begin(), end}, static_cast<int>(flights.end() - end)};
    flights.erase(flights.begin(), end);
    return wait;
  }

  // The registers that a product holds beside the carried values.
  int registers_of(const Op& product) const {
    const auto a = layouts_.inputs.find(&product);
    return (plan_.carriers.contains(&product) ? 0 : registers(product.result())) +
           (a == layouts_.inputs.end()
                ? 0
                : a->second.register_count() * size_of(analysis_.type(product.operands[0]).dtype) / word_bytes);
  }

  // Landing frees the registers of an A. Sums stay in theirs.
  bool is_in_the_way(const Flight& flight, const Op& product, const Flights& flights) const {
    if (!choice_.is_wgmma(product) || !layouts_.inputs.contains(flight.product)) return false;
    int needed = carried_ + registers_of(product);
    for (const Flight& other : flights) needed += registers_of(*other.product);
    return needed > most_tile_registers;
  }

  void start(const Op& product, Flights& flights) {
    plan_.continuing.erase(&product);
    for (Flight& flight : flights) {
      if (!continues(product, flight)) continue;
      flight.value = ir::no_value;
      plan_.continuing.insert(&product);
    }
    flights.push_back({&product, product.result()});
    int held = carried_;
    for (const Flight& flight : flights) held += registers_of(*flight.product);
    plan_.is_short_of_registers = plan_.is_short_of_registers || held >= many_tile_registers;
  }

  // Follows one pass through a block, and returns what it leaves running.
  Flights follow(const ir::Block& block, const Op* loop, Flights flights) {
    for (const Op& op : block.ops) {
      // A wait for a stage is a loop.
      if (ir::info(op.code).form == ir::Form::control ||
          std::ranges::count(pipelines_.rings, &op, &Ring::first_use) > 0) {
        for (Flight& flight : flights) flight.is_behind_branch = true;
      }
      plan_.before[&op] = land(flights, [&](const Flight& flight) {
        return must_land_before(flight, op) || is_in_the_way(flight, op, flights);
      });
      if (choice_.is_wgmma(op) && !plan_.in_pieces.contains(&op)) start(op, flights);
      for (const Ring& ring : pipelines_.rings) {
        for (const Flight& flight : flights) {
          if (ring.last_use == &op && !flight.from_last_turn && ring.products.contains(flight.product))
            plan_.last_readers[&ring] = flight.product;
        }
      }
    }
    plan_.at_end[&block] = land(flights, [&](const Flight& flight) {
      // The next turn would start by waiting for it, and ptxas serialises two of these that are left running.
      if (fetches_a_across(*flight.product)) return true;
      return loop == nullptr || stages_ == 1 || analysis_.target.waits_for_products || flight.from_last_turn ||
             !plan_.carriers.contains(flight.product) || reads_scratch(*flight.product, *loop);
    });
    for (Flight& flight : flights) {
      flight.from_last_turn = true;
      if (flight.value != ir::no_value) flight.value = plan_.carriers.at(flight.product);
    }
    return flights;
  }

  void plan_block(const ir::Block& block, const Op* loop) {
    carried_ = 0;
    if (loop != nullptr) find_carriers(*loop);
    // What a turn leaves running does not depend on what it was left.
    const Flights left = follow(block, loop, {});
    if (!left.empty()) plan_.left_running[loop] = follow(block, loop, left);
    for (const Op& op : block.ops) {
      if (ir::info(op.code).form != ir::Form::control) continue;
      for (const ir::Block& region : op.regions) plan_block(region, op.code == Opcode::for_loop ? &op : nullptr);
    }
  }

  const Analysis& analysis_;
  const ScheduleChoice& choice_;
  const LayoutPlan& layouts_;
  const PipelinePlan& pipelines_;
  int stages_;
  std::set<const Op*> makers_of_a_;  // Products pack their own.
  int carried_ = 0;                  // The registers of the loop that is being followed.
  WaitPlan plan_;
};

}  // namespace

WaitPlan plan_waits(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts,
                    const PipelinePlan& pipelines, int stages) {
  return Planner(analysis, choice, layouts, pipelines, stages).run();
}

}  // namespace safetile::detail::gpu
