#include "backends/gpu/schedule/ring_state.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int mbarrier_bytes = 8;

}  // namespace

RingState::RingState(Context& context, const Ring& planned, int stages)
    : context_(context),
      ring_(planned),
      stages_(stages),
      data_(context.add_common_memory(stages * planned.stage_bytes, bank_row_bytes * swizzle_rows)),
      barriers_(context.add_common_memory(2 * stages * mbarrier_bytes, mbarrier_bytes)),
      position_(context.builder.variable_from(context.builder.constant(DType::u32, 0))),
      phase_(context.builder.variable_from(context.builder.constant(DType::u32, 0))) {}

void RingState::initialize_barriers() {
  const int readers = context_.choice.block.warps() * (ring_.has_multicast() ? 2 : 1);
  for (int i = 0; i < 2 * stages_; ++i) {
    context_.builder.emit({.code = Code::mbarrier_init,
                           .inputs = {barriers_},
                           .count = i < stages_ ? 1 : readers,
                           .offset = i * mbarrier_bytes});
  }
}

RingState::Stage RingState::advance() {
  ThreadBuilder& builder = context_.builder;
  const Reg position = builder.read(position_);
  const Reg phase = builder.read(phase_);
  const Reg full = builder.add(barriers_, builder.with(Opcode::mul, position, mbarrier_bytes));
  const Reg wraps = builder.with(Opcode::eq, position, stages_ - 1);
  builder.write(position_, builder.select(wraps, builder.like(position, 0), builder.with(Opcode::add, position, 1)));
  builder.write(phase_, builder.select(wraps, builder.with(Opcode::bit_xor, phase, 1), phase));
  return {builder.add(data_, builder.with(Opcode::mul, position, ring_.stage_bytes)), full,
          builder.with(Opcode::add, full, stages_ * mbarrier_bytes), phase};
}

void RingState::acquire(const Stage& stage, int bytes) {
  ThreadBuilder& builder = context_.builder;
  // The producer waits for the round before this one, which on a new barrier has passed.
  builder.emit({.code = Code::mbarrier_wait, .inputs = {stage.empty, builder.with(Opcode::bit_xor, stage.phase, 1)}});
  builder.emit({.code = Code::mbarrier_expect, .inputs = {stage.full}, .count = bytes});
}

void RingState::await(const Stage& stage) {
  context_.builder.emit({.code = Code::mbarrier_wait, .inputs = {stage.full, stage.phase}});
}

void RingState::release(Reg empty, Reg condition) {
  ThreadBuilder& builder = context_.builder;
  // Lane i tells block i.
  const Reg speaks = builder.with(Opcode::lt, context_.lane(), ring_.has_multicast() ? 2 : 1);
  builder.emit({.code = Code::mbarrier_arrive,
                .inputs = ring_.has_multicast() ? Regs{empty, context_.lane()} : Regs{empty},
                .guard = builder.both(speaks, condition)});
}

Reg RingState::progress() {
  ThreadBuilder& builder = context_.builder;
  return builder.add(builder.with(Opcode::shl, builder.read(position_), 1), builder.read(phase_));
}

void RingState::resume(Reg progress) {
  ThreadBuilder& builder = context_.builder;
  builder.write(position_, builder.with(Opcode::shr, progress, 1));
  builder.write(phase_, builder.with(Opcode::bit_and, progress, 1));
}

Rings::Rings(Context& context, const PipelinePlan& planned, Depths depths) : plan(planned) {
  for (const Ring& ring : plan.rings) {
    if (ring.slot == std::ssize(states))
      states.emplace_back(context, ring, ring.is_in_loop() ? depths.inner : depths.outer);
  }
}

}  // namespace safetile::detail::gpu
