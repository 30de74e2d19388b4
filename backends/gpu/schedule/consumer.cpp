#include "backends/gpu/schedule/consumer.hpp"

#include <algorithm>

namespace safetile::detail::gpu {

Consumer::Consumer(Context& shared_context, Rings& rings, const WaitPlan& waits)
    : TileEmitter(shared_context), rings_(rings), waits_(waits) {
  const std::list<Op>& ops = context.analysis.function.body.ops;
  const auto first = std::ranges::find_if(ops, [&](const Op& op) { return uses_stages(op); });
  if (first != ops.end()) first_with_stages_ = &*first;
  find_last_with_stages(context.analysis.function.body);
}

bool Consumer::uses_stages(const Op& op) const {
  const auto has_use = [&](const ir::Block& region) {
    return std::ranges::any_of(region.ops, [&](const Op& inner) { return uses_stages(inner); });
  };
  return std::ranges::any_of(op.regions, has_use) || std::ranges::any_of(rings_.plan.rings, [&](const Ring& ring) {
    return ring.loads.front().op == &op || ring.last_use == &op;
  });
}

// One on each path through the branches.
void Consumer::find_last_with_stages(const ir::Block& block) {
  const auto last = std::find_if(block.ops.rbegin(), block.ops.rend(), [&](const Op& op) { return uses_stages(op); });
  if (last == block.ops.rend()) {
    arms_without_stages_.insert(&block);
  } else if (last->code != Opcode::branch || std::ranges::count(rings_.plan.rings, &*last, &Ring::last_use) > 0) {
    last_with_stages_.insert(&*last);
  } else {
    for (const ir::Block& arm : last->regions) find_last_with_stages(arm);
  }
}

void Consumer::end_block(const ir::Block& block) {
  land(waits_.at_end, &block);
  if (arms_without_stages_.contains(&block) && after_stages) after_stages();
}

void Consumer::emit(const Op& op) {
  land(waits_.before, &op);
  if (&op == first_with_stages_ && before_stages) before_stages();
  const auto [ring_of_load, load] = rings_.plan.find(op);
  if (load != nullptr && load == &ring_of_load->loads.front()) held_[ring_of_load] = rings_.of(*ring_of_load).advance();
  for (const Ring& ring : rings_.plan.rings) {
    if (ring.first_use == &op) rings_.of(ring).await(held_.at(&ring));
  }
  if (load != nullptr) {
    define(op.result(), SharedTile{*context.layouts.values[op.result()].shared,
                                   builder.with(Opcode::add, held_.at(ring_of_load).data, load->offset)});
  } else if (waits_.in_pieces.contains(&op)) {
    const RegisterTile sums = multiply_in_pieces(context, op);
    mark_operands(op);
    define(op.result(), {sums});
  } else if (context.choice.is_wgmma(op)) {
    start_product(op);
  } else if (op.code == Opcode::for_loop) {
    emit_counted_loop(op);
  } else if (op.code != Opcode::store || !try_tensor_store(op)) {
    TileEmitter::emit(op);
  }
  if (last_with_stages_.contains(&op) && op.code != Opcode::for_loop && after_stages) after_stages();
  for (const Ring& ring : rings_.plan.rings) {
    if (ring.last_use == &op && !waits_.last_readers.contains(&ring))
      release(ring, held_.at(&ring).empty, builder.boolean(true));
  }
}

void Consumer::land(const Wait& wait) {
  if (wait.landed.empty()) return;
  Regs sums;
  for (const Flight& flight : wait.landed) {
    if (flight.value == ir::no_value) continue;
    const Regs& regs = (flight.from_last_turn ? carriers : in_flight_).at(flight.value).regs;
    sums.insert(sums.end(), regs.begin(), regs.end());
  }
  builder.emit({.code = Code::warpgroup_wait, .inputs = sums, .outputs = sums, .count = wait.left});
  for (const Flight& flight : wait.landed) {
    for (const Ring& ring : rings_.plan.rings) {
      const auto reader = waits_.last_readers.find(&ring);
      if (reader == waits_.last_readers.end() || reader->second != flight.product) continue;
      if (flight.from_last_turn) {
        release(ring, builder.read(lagging_.at(&ring)), has_last_turn_);
      } else {
        release(ring, held_.at(&ring).empty, builder.boolean(true));
      }
    }
    mark_operands(*flight.product);
  }
  for (const Flight& flight : wait.landed) {
    if (flight.value == ir::no_value) continue;
    const RegisterTile& variables = (flight.from_last_turn ? carriers : in_flight_).at(flight.value);
    define(flight.value, {{variables.layout, builder.read(variables.regs)}});
  }
}

// A product reads its operands until it lands.
void Consumer::mark_operands(const Op& product) {
  for (int i = context.layouts.inputs.contains(&product) ? 1 : 0; i < 2; ++i) {
    const auto tile = context.values.shared.find(context.analysis.source_of_view(product.operands[i]));
    if (tile != context.values.shared.end()) context.mark(tile->second, false);
  }
}

// One lane speaks for its warp. A wgmma's wait already covers the warp; reads by single lanes need a barrier.
void Consumer::release(const Ring& ring, Reg empty, Reg condition) {
  if (ring.is_read_by_lanes) builder.emit({.code = Code::warp_barrier});
  rings_.of(ring).release(empty, condition);
}

void Consumer::start_product(const Op& product) {
  const Value addend = product.operands[2];
  const auto carrier = waits_.carriers.find(&product);
  const bool continues = waits_.continuing.contains(&product);
  const bool overwrites = context.analysis.constant(addend) == Bits{0};
  const RegisterTile sums = carrier != waits_.carriers.end() ? carriers.at(carrier->second)
                            : continues                      ? in_flight_.at(addend)
                                                             : declare(product.results).front();
  if (!continues && !overwrites) builder.write(sums.regs, context.values.get(addend, sums.layout).regs);
  start_warpgroup_product(context, product, sums, overwrites, packed_[&product]);
  in_flight_.insert_or_assign(product.result(), sums);
}

std::function<void(Reg)> Consumer::start_reading_ahead(const Op& loop) {
  const auto found = rings_.plan.read_ahead.find(&loop);
  if (found == rings_.plan.read_ahead.end()) return {};
  const ReadAhead& ahead = found->second;
  std::vector<RegisterTile> variables;
  for (const Op* load : ahead.loads) variables.push_back(declare(load->results).front());
  const auto fetch = [this, &loop, &ahead, variables](Reg index) {
    in_other_turn(loop, index, ahead.address_ops, [&] {
      for (std::size_t i = 0; i < variables.size(); ++i)
        builder.write(variables[i].regs, emit_in_layout(*ahead.loads[i], variables[i].layout).regs);
    });
  };
  const Reg count = trips(loop);
  builder.branch(builder.less(builder.like(count, 0), count), [&] { fetch(builder.like(count, 0)); });
  return [this, &ahead, variables, fetch, count](Reg index) {
    for (std::size_t i = 0; i < variables.size(); ++i)
      read_ahead.insert_or_assign(ahead.loads[i], RegisterTile{variables[i].layout, builder.read(variables[i].regs)});
    // Bounds were proved for the loop's own turns alone, so the last turn reads its own again.
    fetch(builder.compute(Opcode::min, {builder.with(Opcode::add, index, 1), builder.with(Opcode::sub, count, 1)}));
  };
}

void Consumer::emit_counted_loop(const Op& loop) {
  const auto found = waits_.left_running.find(&loop);
  const std::vector<Flight> running = found == waits_.left_running.end() ? std::vector<Flight>{} : found->second;
  LoopHooks hooks;
  for (const Flight& flight : running) hooks.untouched.insert(flight.value);
  std::vector<const Ring*> lagging;
  for (const Ring& ring : rings_.plan.rings) {
    const auto reader = waits_.last_readers.find(&ring);
    if (reader == waits_.last_readers.end() || std::ranges::count(running, reader->second, &Flight::product) == 0)
      continue;
    lagging.push_back(&ring);
    lagging_[&ring] = builder.variable_from(builder.constant(DType::u32, 0));
  }
  const Reg had_last_turn = has_last_turn_;

  const std::function<void(Reg)> read_on = start_reading_ahead(loop);
  hooks.begin_turn = [&](Reg index) {
    has_last_turn_ = builder.less(builder.like(index, 0), index);
    if (read_on) read_on(index);
  };
  hooks.end_turn = [&](Reg /*index*/) {
    for (const Ring* ring : lagging) builder.write(lagging_.at(ring), held_.at(ring).empty);
  };
  const auto pass_on = [&] {
    if (last_with_stages_.contains(&loop) && after_stages) after_stages();
  };
  hooks.finish = [&] {
    pass_on();
    has_last_turn_ = builder.boolean(true);
    land({running, 0});
  };
  // ptxas serialises products if a path with none in flight joins theirs before the wait.
  if (!running.empty()) hooks.if_empty = pass_on;
  for (const Op& op : loop.regions[0].ops) {
    if (context.choice.is_wgmma(op) && context.layouts.inputs.contains(&op) &&
        !context.analysis.is_inside(op.operands[0], loop))
      packed_[&op] = pack_a(context, op);
  }
  emit_loop(loop, hooks);
  has_last_turn_ = had_last_turn;
}

bool Consumer::try_tensor_store(const Op& store) {
  const Layout& layout = context.layouts.inputs.at(&store);
  const std::optional<Shape> box = warp_store_box(context.analysis, context.choice, store, layout);
  if (box) emit_tensor_store(context, store, layout, *box, store_buffers_);
  return box.has_value();
}

}  // namespace safetile::detail::gpu
