#include "backends/gpu/schedule/warp_specialized.hpp"

#include <algorithm>
#include <list>

#include "backends/gpu/emit/tile_emitter.hpp"
#include "backends/gpu/emit/warpgroup_product.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/running_sums.hpp"
#include "backends/gpu/schedule/ring_state.hpp"
#include "backends/gpu/schedule/tensor_copy.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int registers_in_block = 65536;
constexpr int register_granule = 8;
constexpr int most_registers = 248;
constexpr int producer_registers = 40;

using Rings = std::list<RingState>;

// The ring of a staged load, and its place there.
std::pair<RingState*, const Ring::Load*> find_ring(Rings& rings, const Op& op) {
  for (RingState& state : rings) {
    const auto load = std::ranges::find(state.ring.loads, &op, &Ring::Load::op);
    if (load != state.ring.loads.end()) return {&state, &*load};
  }
  return {};
}

class Producer : public TileEmitter {
 public:
  Producer(Context& shared_context, Rings& rings) : TileEmitter(shared_context), rings_(rings) {}

 protected:
  void emit(const Op& op) override {
    if (const auto [state, load] = find_ring(rings_, op); state != nullptr) return fill(*state, *load);
    if (op.regions.empty() && !op.results.empty() && context.analysis.grid_dependence(op.result())) {
      context.values.take(op.result());
      const Layout everywhere = context.scalar_layout().with_shape(context.analysis.type(op.result()).shape);
      return context.values.add(op.result(), emit_in_layout(op, everywhere));
    }
    bool leads_to_load = false;
    for (const ir::Block& region : op.regions) {
      ir::walk(region,
               [&](const Op& inner) { leads_to_load = leads_to_load || context.choice.staged_loads.contains(&inner); });
    }
    if (!leads_to_load) return;
    if (op.code == Opcode::branch) {
      return builder.branch(context.values.scalar(op.operands[0]), [&] { emit_block(op.regions[0]); },
                            [&] { emit_block(op.regions[1]); });
    }
    const Reg count = trips(op);
    builder.counted_loop(builder.like(count, 0), count, builder.like(count, 1), [&](Reg index) {
      set_index(op, index);
      emit_block(op.regions[0]);
    });
  }

 private:
  void fill(RingState& state, const Ring::Load& load) {
    if (&load == &state.ring.loads.front()) {
      int bytes = 0;
      for (const Ring::Load& each : state.ring.loads) bytes += tensor_load_bytes(context, *each.op);
      stage_ = state.acquire(bytes);
    }
    emit_tensor_load(context, *load.op, builder.with(Opcode::add, stage_.data, load.offset), stage_.full,
                     load.multicast);
  }

  Rings& rings_;
  RingState::Stage stage_;
};

class Consumer : public TileEmitter {
 public:
  Consumer(Context& shared_context, Rings& rings, int stages)
      : TileEmitter(shared_context), rings_(rings), stages_(stages) {}

  bool has_stores_in_flight() const { return has_stores_in_flight_; }

 protected:
  void emit(const Op& op) override {
    if (const auto [state, load] = find_ring(rings_, op); state != nullptr) {
      if (load == &state->ring.loads.front()) held_[state] = state->await();
      define(op.result(), SharedTile{*context.layouts.values[op.result()].shared,
                                     builder.with(Opcode::add, held_[state].data, load->offset)});
    } else if (const auto sums = running_sums_.find(&op); sums != running_sums_.end()) {
      start_warpgroup_product(context, op, carriers.at(sums->second));
      define(op.result(), {carriers.at(sums->second)});
    } else if (op.code == Opcode::for_loop && plan_running_sums(op)) {
      emit_overlapped_loop(op);
    } else if (op.code != Opcode::store || !try_tensor_store(op)) {
      TileEmitter::emit(op);
    }
    for (RingState& state : rings_) {
      if (state.ring.last_use == &op && !running_sums_.contains(&op))
        release(state, held_.at(&state).empty, builder.boolean(true));
    }
  }

 private:
  bool is_wgmma(const Op& op) const {
    if (op.code != Opcode::mma) return false;
    const std::optional<MatrixInstruction>& instruction = context.choice.instructions.at(&op);
    return instruction && instruction->family == MatrixFamily::wgmma;
  }

  // One lane speaks for its warp. A wgmma's wait already covers the warp; reads by single lanes need a barrier.
  void release(RingState& state, Reg empty, Reg condition) {
    const bool by_lanes = std::ranges::any_of(state.ring.loads, [&](const Ring::Load& load) {
      const Value tile = load.op->result();
      return !context.layouts.values[tile].converted.empty() ||
             std::ranges::any_of(context.choice.instructions, [&](const auto& entry) {
        const ir::Values& operands = entry.first->operands;
        return !is_wgmma(*entry.first) && (context.analysis.source_of_view(operands[0]) == tile ||
                                           context.analysis.source_of_view(operands[1]) == tile);
      });
    });
    if (by_lanes) builder.emit({.code = Code::warp_barrier});
    state.release(empty, condition);
  }

  bool try_tensor_store(const Op& store) {
    const Layout& layout = context.layouts.inputs.at(&store);
    const std::optional<Shape> box = warp_store_box(context.analysis, context.choice, store, layout);
    if (box) emit_tensor_store(context, store, layout, *box);
    has_stores_in_flight_ = has_stores_in_flight_ || box;
    return box.has_value();
  }

  // Products can stay in flight from one turn into the next if all of them only add to a sum, and nothing in the loop
  // changes what they read, but for the rings.
  bool plan_running_sums(const Op& loop) {
    const Analysis& analysis = context.analysis;
    const auto holds_still = [&](Value operand) {
      const Value source = analysis.source_of_view(operand);
      return !analysis.is_inside(source, loop) || context.choice.staged_loads.contains(analysis.definition(source));
    };
    RunningSums found = find_running_sums(analysis, context.layouts, loop, Opcode::mma);
    bool all = stages_ > 1 && !found.empty();
    ir::walk(loop.regions[0], [&](const Op& op) {
      if (op.code != Opcode::mma) return;
      all = all && found.contains(&op) && is_wgmma(op) && !context.layouts.inputs.contains(&op) &&
            holds_still(op.operands[0]) && holds_still(op.operands[1]);
    });
    if (all) running_sums_.merge(found);
    return all;
  }

  // A turn's stages are let go in the next turn, once its products are known to be done.
  void emit_overlapped_loop(const Op& loop) {
    std::vector<const Op*> products;
    for (const Op& op : loop.regions[0].ops) {
      if (running_sums_.contains(&op)) products.push_back(&op);
    }
    std::vector<std::pair<RingState*, Reg>> lagging;
    for (RingState& state : rings_) {
      if (state.ring.parent == &loop)
        lagging.emplace_back(&state, builder.variable_from(builder.constant(DType::u32, 0)));
    }
    const auto release_lagging = [&](Reg turns_done) {
      for (const auto& [state, empty] : lagging)
        release(*state, builder.read(empty), builder.less(builder.like(turns_done, 0), turns_done));
    };
    const auto end_turn = [&](Reg index) {
      builder.emit({.code = Code::warpgroup_wait, .count = static_cast<int>(products.size())});
      release_lagging(index);
      for (const auto& [state, empty] : lagging) builder.write(empty, held_.at(state).empty);
    };
    const auto finish = [&] {
      std::set<Reg> sums;
      for (const Op* product : products) {
        const Regs& regs = carriers.at(running_sums_.at(product)).regs;
        sums.insert(regs.begin(), regs.end());
      }
      builder.emit(
          {.code = Code::warpgroup_wait, .inputs = {sums.begin(), sums.end()}, .outputs = {sums.begin(), sums.end()}});
      release_lagging(trips(loop));
      for (const Op* product : products) {
        for (const Value operand : {product->operands[0], product->operands[1]})
          context.mark(context.values.shared.at(operand), false);
      }
    };
    emit_loop(loop, {.end_turn = end_turn, .finish = finish});
  }

  Rings& rings_;
  int stages_;
  std::map<const RingState*, RingState::Stage> held_;
  RunningSums running_sums_;
  bool has_stores_in_flight_ = false;
};

}  // namespace

void emit_warp_specialized(Context& context, const PipelinePlan& pipelines, int stages) {
  ThreadBuilder& builder = context.builder;
  LaunchPlan& plan = builder.program().plan;
  const BlockShape block = context.choice.block;
  const int producer_threads = warpgroup_warps * block.lanes();
  plan.threads = block.threads() + producer_threads;
  plan.cluster = pipelines.cluster_axis < 0 ? 1 : 2;
  plan.persistent = true;

  // Every thread starts with an equal share of the registers, and the producer's warpgroup then gives most of its away.
  const auto share = [](int registers, int threads) {
    return std::min(registers / threads / register_granule * register_granule, most_registers);
  };
  const int at_start = share(registers_in_block, plan.threads);
  const int for_consumers = share(at_start * plan.threads - producer_registers * producer_threads, block.threads());
  const auto set_registers = [&](int count) {
    if (for_consumers > at_start) builder.emit({.code = Code::set_registers, .index = at_start, .count = count});
  };
  const Instruction everyone = plan.cluster > 1 ? Instruction{.code = Code::cluster_barrier}
                                                : Instruction{.code = Code::barrier, .count = plan.threads};

  Rings rings;
  for (const Ring& ring : pipelines.rings) rings.emplace_back(context, ring, ring.is_in_loop() ? stages : 1);
  const Reg produces = builder.with(Opcode::eq, context.thread(), block.threads());
  builder.branch(produces, [&] {
    for (RingState& ring : rings) ring.initialize_barriers();
    builder.emit({.code = Code::proxy_fence});
  });
  builder.emit(everyone);

  const auto run = [&](TileEmitter& role) {
    for_each_program(context, pipelines.cluster_axis, [&](const ProgramId& id) { role.emit_program(id); });
  };
  const auto consume = [&] {
    set_registers(for_consumers);
    Consumer consumer(context, rings, stages);
    run(consumer);
    if (consumer.has_stores_in_flight())
      builder.emit({.code = Code::store_wait, .guard = builder.with(Opcode::eq, context.lane(), 0)});
  };
  const auto produce = [&] {
    set_registers(producer_registers);
    Producer producer(context, rings);
    builder.branch(produces, [&] { run(producer); });
  };
  builder.branch(builder.with(Opcode::lt, context.warp(), block.warps()), consume, produce);
  // A block must outlive the other's arrivals on its barriers.
  if (plan.cluster > 1) builder.emit(everyone);
}

}  // namespace safetile::detail::gpu
