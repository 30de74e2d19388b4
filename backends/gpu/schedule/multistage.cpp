#include "backends/gpu/schedule/multistage.hpp"

#include <algorithm>

#include "backends/gpu/emit/block_access.hpp"
#include "backends/gpu/emit/product.hpp"
#include "backends/gpu/emit/tile_emitter.hpp"
#include "backends/gpu/passes/running_sums.hpp"

namespace safetile::detail::gpu {
namespace {

class MultistageEmitter : public TileEmitter {
 public:
  MultistageEmitter(Context& shared_context, const PipelinePlan& pipelines, int stages)
      : TileEmitter(shared_context), pipelines_(pipelines), stages_(stages) {}

 protected:
  void emit(const Op& op) override {
    if (const auto ring = std::ranges::find(pipelines_.rings, &op, &Ring::parent); ring != pipelines_.rings.end()) {
      emit_pipelined_loop(op, *ring);
    } else if (context.choice.staged_loads.contains(&op)) {
      emit_staged_load(op);
    } else if (const auto overlap = overlaps_.find(&op); overlap != overlaps_.end()) {
      define(op.result(), {emit_product(context, op, overlap->second)});
    } else {
      TileEmitter::emit(op);
    }
  }

 private:
  SharedTile tile_in_stage(const Ring::Load& load, Reg stage) {
    return {*context.layouts.values[load.op->result()].shared, builder.with(Opcode::add, stage, load.offset)};
  }

  void emit_staged_load(const Op& load) {
    if (const auto arrived = arrived_.find(&load); arrived != arrived_.end())
      return define(load.result(), arrived->second);
    const SharedTile tile = context.allocate(*context.layouts.values[load.result()].shared);
    context.mark(tile, true);
    emit_copy_async(context, load, tile, builder.boolean(true));
    builder.emit({.code = Code::copy_commit});
    builder.emit({.code = Code::copy_wait});
    define(load.result(), tile);
  }

  // Starts the loads of turn `index`, if the loop has one, as one group.
  void prefetch(const Op& loop, const Ring& ring, Reg index, Reg stage) {
    const Reg exists = builder.less(index, trips(loop));
    const auto copy = [&] {
      in_other_turn(loop, index, ring.address_ops, [&] {
        for (const Ring::Load& load : ring.loads)
          emit_copy_async(context, *load.op, tile_in_stage(load, stage), exists);
      });
    };
    // Without a branch the copies can be scheduled among the products. But an address that reads memory, whose bounds
    // may have been proved for the loop's own turns alone, must not be computed for any other.
    const bool reads = std::ranges::any_of(ring.address_ops,
                                           [](const Op* op) { return ir::info(op->code).effect == ir::Effect::read; });
    builder.branch(reads ? exists : builder.boolean(true), copy);
    builder.emit({.code = Code::copy_commit});
  }

  void emit_pipelined_loop(const Op& loop, const Ring& ring) {
    const int resource = context.add_resource({stages_ * ring.stage_bytes, bank_row_bytes * swizzle_rows});
    const Reg base = context.address_of(resource);
    const Reg count = trips(loop);
    builder.emit(hazard(resource, true));
    for (int stage = 0; stage + 1 < stages_; ++stage) {
      prefetch(loop, ring, builder.like(count, stage), builder.with(Opcode::add, base, stage * ring.stage_bytes));
    }
    const Reg last = builder.with(Opcode::add, base, (stages_ - 1) * ring.stage_bytes);
    const Reg current = builder.variable_from(base);
    const Reg previous = builder.variable_from(last);

    // The turn's first product waits behind the barrier, so the copies, and work left from the last turn, go with it.
    const auto& body = loop.regions[0].ops;
    const auto found = std::ranges::find(body, Opcode::mma, &Op::code);
    const Op* product = found == body.end() ? nullptr : &*found;
    const RunningSums sums = find_running_sums(context.analysis, context.layouts, loop);
    std::optional<Slice> postponed;
    if (sums.contains(product) && context.choice.instructions.at(product))
      postponed = declare_postponed(context, *product);

    const auto begin_turn = [&](Reg index) {
      const Reg stage = builder.read(current);
      const Reg spent = builder.read(previous);
      builder.write(previous, stage);
      builder.write(current, builder.select(builder.equal(stage, last), base,
                                            builder.with(Opcode::add, stage, ring.stage_bytes)));
      const auto refill = [this, &loop, &ring, index, spent] {
        prefetch(loop, ring, builder.with(Opcode::add, index, stages_ - 1), spent);
      };
      Overlap overlap{.postponed = postponed ? &*postponed : nullptr};
      if (stages_ == 1) {
        builder.emit(context.barrier());
        refill();
      } else {
        overlap.meanwhile = refill;
      }
      // One barrier says both that this turn's stage has landed and that the last turn's is free.
      builder.emit({.code = Code::copy_wait, .count = std::max(stages_ - 2, 0)});
      builder.emit(context.barrier());
      for (const Ring::Load& load : ring.loads) arrived_.insert_or_assign(load.op, tile_in_stage(load, stage));
      if (product != nullptr) {
        overlaps_[product] = overlap;
      } else if (overlap.meanwhile) {
        overlap.meanwhile();
      }
    };
    const auto finish = [&] {
      if (postponed) finish_postponed(context, *product, *postponed, carriers.at(sums.at(product)));
    };
    emit_loop(loop, {begin_turn, [&](Reg /*index*/) { builder.emit(hazard(resource, false)); }, finish});
  }

  const PipelinePlan& pipelines_;
  int stages_;
  std::map<const Op*, SharedTile> arrived_;
  std::map<const Op*, Overlap> overlaps_;
};

}  // namespace

void emit_multistage(Context& context, const PipelinePlan& pipelines, int stages) {
  LaunchPlan& plan = context.builder.program().plan;
  plan.threads = context.choice.block.threads();
  plan.persistent = !context.analysis.specialization.narrow;  // The programs may outnumber the largest grid.
  MultistageEmitter emitter(context, pipelines, stages);
  for_each_program(context, -1, [&](const ProgramId& id) { emitter.emit_program(id); });
  context.builder.finish();
  plan_shared(context.builder.program(), context.resources, context.barrier());
}

}  // namespace safetile::detail::gpu
