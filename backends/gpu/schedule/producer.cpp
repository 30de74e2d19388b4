#include "backends/gpu/schedule/producer.hpp"

#include "backends/gpu/schedule/tensor_copy.hpp"

namespace safetile::detail::gpu {

void Producer::emit(const Op& op) {
  if (const auto [ring, load] = rings_.plan.find(op); ring != nullptr) return fill(*ring, *load);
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

void Producer::fill(const Ring& ring, const Ring::Load& load) {
  if (&load == &ring.loads.front()) {
    int bytes = 0;
    for (const Ring::Load& each : ring.loads) bytes += each.bytes;
    stage_ = rings_.of(ring).advance();
    rings_.of(ring).acquire(stage_, bytes);
  }
  emit_tensor_load(context, *load.op, builder.with(Opcode::add, stage_.data, load.offset), stage_.full, load.multicast);
}

}  // namespace safetile::detail::gpu
