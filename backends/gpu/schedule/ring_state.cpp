#include "backends/gpu/schedule/ring_state.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int mbarrier_bytes = 8;

}  // namespace

RingState::RingState(Context& context, const Ring& planned, int stages)
    : ring(planned),
      context_(context),
      stages_(stages),
      data_(context.address_of(context.add_resource({stages * ring.stage_bytes, bank_row_bytes * swizzle_rows, true}))),
      barriers_(context.address_of(context.add_resource({2 * stages * mbarrier_bytes, mbarrier_bytes, true}))),
      position_(context.builder.variable_from(context.builder.constant(DType::u32, 0))),
      phase_(context.builder.variable_from(context.builder.constant(DType::u32, 0))) {}

void RingState::initialize_barriers() {
  const int readers = context_.choice.block.warps() * (ring.has_multicast() ? 2 : 1);
  for (int i = 0; i < 2 * stages_; ++i) {
    context_.builder.emit({.code = Code::mbarrier_init,
                           .inputs = {barriers_},
                           .count = i < stages_ ? 1 : readers,
                           .offset = i * mbarrier_bytes});
  }
}

RingState::Stage RingState::advance(bool producing) {
  ThreadBuilder& builder = context_.builder;
  const Reg position = builder.read(position_);
  const Reg phase = builder.read(phase_);
  const Reg full = builder.add(barriers_, builder.with(Opcode::mul, position, mbarrier_bytes));
  const Stage stage{builder.add(data_, builder.with(Opcode::mul, position, ring.stage_bytes)), full,
                    builder.with(Opcode::add, full, stages_ * mbarrier_bytes)};
  // The producer waits for the round before this one, which on a new barrier has passed.
  const Reg other_phase = builder.with(Opcode::bit_xor, phase, 1);
  builder.emit(
      {.code = Code::mbarrier_wait, .inputs = producing ? Regs{stage.empty, other_phase} : Regs{stage.full, phase}});
  const Reg wraps = builder.with(Opcode::eq, position, stages_ - 1);
  builder.write(position_, builder.select(wraps, builder.like(position, 0), builder.with(Opcode::add, position, 1)));
  builder.write(phase_, builder.select(wraps, other_phase, phase));
  return stage;
}

RingState::Stage RingState::acquire(int bytes) {
  const Stage stage = advance(true);
  context_.builder.emit({.code = Code::mbarrier_expect, .inputs = {stage.full}, .count = bytes});
  return stage;
}

RingState::Stage RingState::await() { return advance(false); }

void RingState::release(Reg empty, Reg condition) {
  ThreadBuilder& builder = context_.builder;
  // Lane i tells block i.
  const Reg speaks = builder.with(Opcode::lt, context_.lane(), ring.has_multicast() ? 2 : 1);
  builder.emit({.code = Code::mbarrier_arrive,
                .inputs = ring.has_multicast() ? Regs{empty, context_.lane()} : Regs{empty},
                .guard = builder.both(speaks, condition)});
}

}  // namespace safetile::detail::gpu
