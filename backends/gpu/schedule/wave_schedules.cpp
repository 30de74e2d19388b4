#include "backends/gpu/schedule/wave_schedules.hpp"

#include <algorithm>
#include <utility>

#include "backends/gpu/emit/product.hpp"
#include "backends/gpu/emit/staging.hpp"
#include "backends/gpu/emit/tile_emitter.hpp"
#include "backends/gpu/passes/arrange_clusters.hpp"
#include "backends/gpu/passes/derive_waits.hpp"

namespace safetile::detail::gpu {
namespace {

// Waves go to the SIMDs in turn, so each has one from the first four and one from the rest.
constexpr int simds = 4;

// Whether direct copies may still be in flight at the end of a turn.
bool leaves_copies(const Instructions& turn) {
  bool in_flight = false;
  for (const Instruction& instruction : turn) {
    if (instruction.code == Code::copy_direct) in_flight = true;
    if (instruction.code == Code::copy_wait && instruction.count == 0) in_flight = false;
  }
  return in_flight;
}

class WaveEmitter : public TileEmitter {
 public:
  WaveEmitter(Context& shared_context, const PipelinePlan& pipelines, int stages)
      : TileEmitter(shared_context), pipelines_(pipelines), stages_(stages) {}

 protected:
  void emit(const Op& op) override {
    if (const auto ring = std::ranges::find(pipelines_.rings, &op, &Ring::parent); ring != pipelines_.rings.end()) {
      emit_pipelined_loop(op, *ring);
    } else if (const auto arrived = arrived_.find(&op); arrived != arrived_.end()) {
      define(op.result(), arrived->second);
    } else if (context.choice.staged_loads.contains(&op)) {
      const SharedTile tile = context.allocate(*context.layouts.values[op.result()].shared);
      write_fetched(context, op, start_fetch(context, op), tile);
      define(op.result(), tile);
    } else if (const auto hook = before_last_cluster_.find(&op); hook != before_last_cluster_.end()) {
      define(op.result(), {multiply_in_clusters(context, op, hook->second)});
    } else {
      TileEmitter::emit(op);
    }
  }

 private:
  using Fetched = std::map<const Ring::Load*, Regs>;

  Instruction bare_barrier() const { return {.code = Code::bare_barrier, .count = context.choice.block.threads()}; }
  bool is_direct(const Ring::Load& load) const { return stages_ > 1 && copies_directly(context, *load.op); }

  SharedTile tile_in_stage(const Ring::Load& load, Reg stage) {
    return {*context.layouts.values[load.op->result()].shared, builder.with(Opcode::add, stage, load.offset)};
  }

  // Past its end a loop reads its last turn again, so that every turn issues the same instructions.
  void for_turn(const Op& loop, const Ring& ring, Reg index, const std::function<void(const Ring::Load&)>& use) {
    const Reg turn = builder.compute(Opcode::min, {index, builder.with(Opcode::sub, trips(loop), 1)});
    in_other_turn(loop, turn, ring.address_ops, [&] { std::ranges::for_each(ring.loads, use); });
  }

  void copy(const Op& loop, const Ring& ring, Reg index, Reg stage) {
    for_turn(loop, ring, index, [&](const Ring::Load& load) {
      if (is_direct(load)) emit_copy_direct(context, *load.op, tile_in_stage(load, stage));
    });
  }

  Fetched fetch(const Op& loop, const Ring& ring, Reg index) {
    Fetched fetched;
    for_turn(loop, ring, index, [&](const Ring::Load& load) {
      if (!is_direct(load)) fetched[&load] = start_fetch(context, *load.op);
    });
    return fetched;
  }

  void write(const Fetched& fetched, Reg stage) {
    for (const auto& [load, words] : fetched) write_fetched(context, *load->op, words, tile_in_stage(*load, stage));
  }

  // The loop's own products on the matrix units. The last is null if anything after it may read a stage.
  std::vector<const Op*> list_products(const Op& loop) const {
    std::vector<const Op*> products;
    for (const Op& op : loop.regions[0].ops) {
      if (op.code == Opcode::mma && context.choice.instructions.at(&op)) {
        products.push_back(&op);
      } else if (op.code == Opcode::mma || context.choice.staged_loads.contains(&op) ||
                 ir::info(op.code).form == ir::Form::control) {
        products.push_back(nullptr);
      }
    }
    return products;
  }

  bool staggers(const Op& loop, const std::vector<const Op*>& products) const {
    const auto is_inside = [&](const Ring& ring) {
      return ring.parent != &loop && context.analysis.is_inside(ring.loads.front().op->result(), loop);
    };
    return context.choice.takes_turns && std::ranges::none_of(pipelines_.rings, is_inside) &&
           std::ranges::any_of(products, [](const Op* product) { return product != nullptr; });
  }

  void emit_pipelined_loop(const Op& loop, const Ring& ring) {
    const int resource = context.add_resource({stages_ * ring.stage_bytes, bank_row_bytes * swizzle_rows});
    const auto stage_at = [&](int i) {
      return builder.with(Opcode::add, context.address_of(resource), i % stages_ * ring.stage_bytes);
    };
    const Reg count = trips(loop);
    const bool has_copies = std::ranges::any_of(ring.loads, [&](const Ring::Load& load) { return is_direct(load); });
    builder.emit(hazard(resource, true));
    builder.branch(builder.less(builder.like(count, 0), count), [&] {
      for (int i = 0; i + 1 < stages_; ++i) copy(loop, ring, builder.like(count, i), stage_at(i));
      write(fetch(loop, ring, builder.like(count, 0)), stage_at(0));
      if (has_copies) builder.emit({.code = Code::copy_wait});
    });
    builder.emit(context.barrier());

    const Reg current = builder.variable_from(stage_at(0));
    const Reg next = builder.variable_from(stage_at(1));
    const Reg spent = builder.variable_from(stage_at(stages_ - 1));
    const std::vector<const Op*> products = list_products(loop);
    const StagedLoop staged{stages_, {{current, 0}, {next, 1}, {spent, stages_ - 1}}, staggers(loop, products)};
    const auto pass_extra_barrier = [&](int row) {
      if (!staged.is_staggered) return;
      builder.branch(builder.with(Opcode::eq, builder.with(Opcode::shr, context.warp(), log2_of(simds)), row),
                     [&] { builder.emit(bare_barrier()); });
    };

    Fetched fetched;
    Reg target = no_reg;
    const auto write_next_turn = [&] { write(std::exchange(fetched, {}), target); };
    for (const Op* product : products) {
      if (product != nullptr)
        before_last_cluster_[product] = product == products.back() ? write_next_turn : std::function<void()>([] {});
    }
    const auto begin_turn = [&](Reg index) {
      const Reg stage = builder.read(current);
      const Reg free = builder.read(spent);
      target = builder.read(next);
      builder.write(spent, stage);
      builder.write(current, target);
      builder.write(next, builder.select(builder.equal(target, stage_at(stages_ - 1)), stage_at(0),
                                         builder.with(Opcode::add, target, ring.stage_bytes)));
      for (const Ring::Load& load : ring.loads) arrived_.insert_or_assign(load.op, tile_in_stage(load, stage));
      copy(loop, ring, builder.with(Opcode::add, index, stages_ - 1), free);
      fetched = fetch(loop, ring, builder.with(Opcode::add, index, 1));
    };
    const auto finish = [&] {
      arrange(builder.last().body, staged);
      if (leaves_copies(builder.last().body)) builder.emit({.code = Code::copy_wait});
      pass_extra_barrier(0);
      builder.emit(hazard(resource, true));
    };
    pass_extra_barrier(1);
    emit_loop(loop, {begin_turn, [&](Reg /*index*/) { write_next_turn(); }, finish});
  }

  void arrange(Instructions& body, const StagedLoop& staged) {
    std::string& schedule = builder.program().schedule;
    if (staged.is_staggered) {
      separate_clusters(body, bare_barrier());
      schedule = "ping_pong";
    } else {
      interleave_clusters(body);
      if (schedule != "ping_pong") schedule = "interleave";
    }
    derive_waits(body, staged, bare_barrier());
  }

  const PipelinePlan& pipelines_;
  int stages_;
  std::map<const Op*, SharedTile> arrived_;
  std::map<const Op*, std::function<void()>> before_last_cluster_;  // For each product that runs in clusters.
};

}  // namespace

void emit_for_waves(Context& context, const PipelinePlan& pipelines, int stages) {
  Program& program = context.builder.program();
  program.plan.threads = context.choice.block.threads();
  program.plan.persistent = !context.analysis.specialization.narrow;  // The programs may outnumber the largest grid.
  WaveEmitter emitter(context, pipelines, stages);
  for_each_program(context, -1, [&](const ProgramId& id) { emitter.emit_program(id); });
  context.builder.finish();
  plan_shared(program, context.resources, context.barrier());
  walk(program.body, [](Instruction& loop) {
    if (std::ranges::count(loop.body, Code::set_priority, &Instruction::code) > 0) double_barriers(loop.body);
  });
}

}  // namespace safetile::detail::gpu
