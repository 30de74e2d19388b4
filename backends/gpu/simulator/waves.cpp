// What AMD's waves have of their own: buffers, shared memory that is waited for, and priorities.
#include <algorithm>
#include <cstring>
#include <span>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

Bits uniform(const Warp& warp, Reg reg) {
  const Bits* values = warp.read(reg);
  if (std::count(values, values + warp.lanes, values[0]) != warp.lanes) fail("its lanes give different addresses");
  return values[0];
}

// The buffer is the last two inputs.
void read_buffer(Warp& warp, const Instruction& instruction, int lane, Bits base, std::span<std::byte> to) {
  Machine& machine = *warp.machine;
  const Bits offset = warp.read(instruction.inputs.back())[lane];
  std::ranges::fill(to, std::byte{});
  if (offset >= nowhere) return;
  const Accessor reader = warp.accessor(instruction, lane, Access::Kind::constant_read);
  const auto size = static_cast<int>(to.size());
  std::memcpy(to.data(), machine.global.access(machine.ordering, reader, base + offset, size), size);
}

}  // namespace

void load_buffer(Warp& warp, const Instruction& instruction, LaneMask active) {
  const Bits base = uniform(warp, instruction.inputs[0]);
  std::array<Row, 4> rows{};
  for_each_lane(active, [&](int lane) {
    std::array<std::byte, line_bytes> bytes{};
    read_buffer(warp, instruction, lane, base, std::span(bytes).first(instruction.outputs.size() * word_bytes));
    for (std::size_t i = 0; i < instruction.outputs.size(); ++i)
      rows[i][lane] = ir::read_element(warp.dtype(instruction.outputs[i]), &bytes[i * word_bytes]);
  });
  for (std::size_t i = 0; i < instruction.outputs.size(); ++i)
    warp.write(instruction.outputs[i], rows[i].data(), active);
}

void copy_direct(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  Ordering& ordering = warp.machine->ordering;
  const Bits start = uniform(warp, instruction.inputs[0]);
  const Bits base = uniform(warp, instruction.inputs[1]);
  warp.queues.resize(warp.lanes);
  for (int lane = 0; lane < warp.lanes; ++lane) {
    Accessor writer = warp.accessor(instruction, lane, Access::Kind::write);
    writer.access.end = Access::End::thread_wait;
    writer.access.time = warp.queues[lane].copies.add(ordering, instruction);
    warp.queues[lane].copies.commit();
    const auto address = static_cast<std::uint32_t>(start) + lane * line_bytes;
    read_buffer(warp, instruction, lane, base,
                {warp.block->shared.access(ordering, writer, address, line_bytes), line_bytes});
  }
}

void complete_shared_accesses(Warp& warp) {
  warp.shared_accesses.commit();
  warp.shared_accesses.wait(warp.machine->ordering, 0, warp.time);
  warp.loading.clear();
}

void set_priority(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  Block::Turn& turn = warp.block->turns[warp.first_thread / warp.lanes % warp.block->turns.size()];
  warp.has_priority = instruction.count > 0;
  if (warp.has_priority && turn.agent != warp.first_agent && (*warp.clocks[0])[turn.agent] < turn.end)
    fail("the other wave of its SIMD may still have priority, so the two do not take turns");
  turn = {warp.first_agent, warp.has_priority ? never : warp.time};
}

void require_loaded(const Warp& warp, const Instruction& instruction) {
  for (const Reg reg : instruction.inputs) {
    if (warp.loading.contains(reg)) fail("a missing shared_wait: register {} may still be loading", reg);
  }
}

}  // namespace safetile::detail::gpu::simulator
