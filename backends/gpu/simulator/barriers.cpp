// Barriers and mbarriers.
#include <algorithm>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

constexpr int barrier_count = 16;
constexpr int mbarrier_bytes = 8;
constexpr int mbarrier_count_limit = 1 << 20;

std::uint32_t mbarrier_address(const Warp& warp, const Instruction& instruction, int lane) {
  return static_cast<std::uint32_t>(warp.address(instruction, lane));
}

std::string describe_mbarrier(const Block& block, std::uint32_t address) {
  return fmt::format("the mbarrier at shared byte {} of block {}", address - SharedMemory::base, block.id);
}

MBarrier& find_mbarrier(Warp& warp, const Instruction& instruction, int lane, Block& block, std::uint32_t address) {
  if (block.exited) fail("it reaches block {}, which has exited", block.id);
  const auto found = block.mbarriers.find(address);
  Accessor reader = warp.accessor(instruction, lane, Access::Kind::read);
  reader.needs_fence =
      instruction.code == Code::tensor_load && found != block.mbarriers.end() && !found->second.published;
  const History& history = block.shared.inspect(warp.machine->ordering, reader, address, mbarrier_bytes);
  const bool intact = std::ranges::any_of(history, [&](const Access& access) {
    return access.instruction->code == Code::mbarrier_init && access.bytes == byte_mask(address, mbarrier_bytes);
  });
  if (!intact) fail("{} is not initialised, or was overwritten", describe_mbarrier(block, address));
  return found->second;
}

void publish_mbarriers(Machine& machine) {
  for (Block& block : machine.blocks) {
    for (auto& [address, mbarrier] : block.mbarriers) mbarrier.published = true;
  }
}

bool is_over(const MBarrier& mbarrier, Bits parity) { return mbarrier.phases % 2 != (parity & 1); }

int barrier_number(const Warp& warp, const Instruction& instruction) {
  if (instruction.inputs.empty() || instruction.code == Code::barrier_any) return instruction.index;
  const Bits* numbers = warp.read(instruction.inputs[0]);
  if (std::count(numbers, numbers + warp.lanes, numbers[0]) != warp.lanes) fail("its lanes name different barriers");
  return static_cast<int>(numbers[0]);
}

void release_waiting(Machine& machine, Barrier& state) {
  if (std::ssize(state.waiting) * machine.program.lanes != state.threads) {
    if (state.agent < 0) state.agent = machine.agents++;
    state.clock.advance(state.agent, ++state.loose_phases);
  }
  const SharedClock clock = std::make_shared<Clock>(std::exchange(state.clock, {}));
  for (Warp* member : std::exchange(state.waiting, {})) {
    member->clocks.assign(member->lanes, clock);
    member->at_barrier = Warp::AtBarrier::released;
    member->any_vote = state.any_vote;
  }
  state.arrived = 0;
  state.any_vote = false;
}

void arrive(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  const LaunchPlan& plan = warp.machine->program.plan;
  const bool of_cluster = instruction.code == Code::cluster_barrier;
  const int threads = of_cluster ? plan.threads * plan.cluster : instruction.count;
  const int number = barrier_number(warp, instruction);
  if (!of_cluster &&
      (number < 0 || number >= barrier_count || threads <= 0 || threads > plan.threads || threads % warp.lanes != 0)) {
    fail("a block of {} threads has no barrier {} among {} threads", plan.threads, number, threads);
  }
  Barrier& state = of_cluster ? warp.machine->cluster_barrier : warp.block->barriers[number];
  if (state.arrived > 0 && state.threads != threads) {
    fail("it counts {} threads at barrier {}, where others count {}", threads, number, state.threads);
  }
  const auto knows_last_phase = [&](const SharedClock& clock) { return (*clock)[state.agent] >= state.loose_phases; };
  if (state.loose_phases > 0 && std::ranges::none_of(warp.clocks, knows_last_phase)) {
    fail("a race on barrier {}: nothing orders this after its last use, so it could count towards either", number);
  }
  state.threads = threads;
  state.arrived += warp.lanes;
  if (instruction.code == Code::barrier_any && (warp.where(instruction.inputs[0]) & active) != 0) state.any_vote = true;
  if (instruction.code != Code::bare_barrier) complete_shared_accesses(warp);
  warp.release(active, state.clock);
  if (instruction.code != Code::barrier_arrive) {
    state.waiting.push_back(&warp);
    warp.at_barrier = Warp::AtBarrier::waiting;
  }
  if (state.arrived < threads) return;
  release_waiting(*warp.machine, state);
  if (of_cluster) publish_mbarriers(*warp.machine);
}

}  // namespace

void warp_barrier(Warp& warp, LaneMask active) {
  warp.require_all(active);
  auto clock = std::make_shared<Clock>();
  warp.release(active, *clock);
  warp.clocks.assign(warp.lanes, clock);
}

bool barrier(Warp& warp, const Instruction& instruction, LaneMask active) {
  if (warp.at_barrier == Warp::AtBarrier::no) arrive(warp, instruction, active);
  if (warp.at_barrier == Warp::AtBarrier::waiting) return false;
  warp.at_barrier = Warp::AtBarrier::no;
  if (instruction.code == Code::barrier_any) {
    Row votes;
    votes.fill(warp.any_vote ? 1 : 0);
    warp.write(instruction.outputs[0], votes.data(), active);
  }
  return true;
}

void mbarrier_init(Warp& warp, const Instruction& instruction, LaneMask active) {
  if (instruction.count < 1 || instruction.count >= mbarrier_count_limit) {
    fail("a phase cannot take {} arrivals", instruction.count);
  }
  for_each_lane(active, [&](int lane) {
    const std::uint32_t address = mbarrier_address(warp, instruction, lane);
    const Accessor writer = warp.accessor(instruction, lane, Access::Kind::write);
    warp.block->shared.access(warp.machine->ordering, writer, address, mbarrier_bytes);
    MBarrier& mbarrier = warp.block->mbarriers[address] = {};
    mbarrier.agent = warp.machine->agents++;
    mbarrier.arrivals_per_phase = mbarrier.missing_arrivals = instruction.count;
  });
}

MBarrier& open_phase(Warp& warp, const Instruction& instruction, int lane, Block& block, std::uint32_t address) {
  MBarrier& mbarrier = find_mbarrier(warp, instruction, lane, block, address);
  if ((*warp.clocks[lane])[mbarrier.agent] < mbarrier.phases) {
    fail("a race on {}: nothing orders this after the end of phase {}, so it could count towards either phase",
         describe_mbarrier(block, address), mbarrier.phases - 1);
  }
  return mbarrier;
}

void complete_phase_if_due(MBarrier& mbarrier) {
  if (mbarrier.missing_arrivals != 0 || mbarrier.missing_bytes != 0) return;
  mbarrier.missing_arrivals = mbarrier.arrivals_per_phase;
  mbarrier.arrived.advance(mbarrier.agent, ++mbarrier.phases);
  mbarrier.completed = mbarrier.arrived;
}

void mbarrier_arrive(Warp& warp, const Instruction& instruction, LaneMask active) {
  std::vector<Block>& blocks = warp.machine->blocks;
  for_each_lane(active, [&](int lane) {
    Block* block = warp.block;
    if (instruction.inputs.size() > 1) {
      const Bits rank = warp.read(instruction.inputs[1])[lane];
      if (rank >= blocks.size()) fail("a cluster of {} blocks has no rank {}", blocks.size(), rank);
      block = &blocks[rank];
    }
    const std::uint32_t address = mbarrier_address(warp, instruction, lane);
    MBarrier& mbarrier = open_phase(warp, instruction, lane, *block, address);
    if (mbarrier.missing_arrivals == 0) {
      fail("one arrival too many at {}, whose phase takes {}", describe_mbarrier(*block, address),
           mbarrier.arrivals_per_phase);
    }
    if (block != warp.block) block->visits[warp.first_agent + lane] = {&instruction, warp.time};
    if (instruction.code == Code::mbarrier_expect) mbarrier.missing_bytes += instruction.count;
    --mbarrier.missing_arrivals;
    warp.release(only(lane), mbarrier.arrived);
    complete_phase_if_due(mbarrier);
  });
}

bool mbarrier_wait(Warp& warp, const Instruction& instruction, LaneMask active) {
  const Bits* addresses = warp.read(instruction.inputs[0]);
  const Bits* parities = warp.read(instruction.inputs[1]);
  for (LaneMask rest = active; rest != 0;) {
    // Lanes that wait for the same thing, and know the same, are handled together.
    const int first = std::countr_zero(rest);
    LaneMask alike = 0;
    for_each_lane(rest, [&](int lane) {
      if (addresses[lane] == addresses[first] && parities[lane] == parities[first] &&
          warp.clocks[lane] == warp.clocks[first]) {
        alike |= only(lane);
      }
    });
    rest &= ~alike;
    const std::uint32_t address = mbarrier_address(warp, instruction, first);
    const MBarrier& mbarrier = find_mbarrier(warp, instruction, first, *warp.block, address);
    if (alike != only(first)) find_mbarrier(warp, instruction, std::bit_width(alike) - 1, *warp.block, address);
    if (!is_over(mbarrier, parities[first])) return false;
    if ((*warp.clocks[first])[mbarrier.agent] + 1 < mbarrier.phases) {
      fail("a race on {}: nothing orders this after the end of phase {}, so its parity could match an earlier phase",
           describe_mbarrier(*warp.block, address), mbarrier.phases - 2);
    }
    warp.acquire(alike, mbarrier.completed);
  }
  return true;
}

bool set_registers(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  if (instruction.count < 24 || instruction.count > 256 || instruction.count % 8 != 0) {
    fail("a register budget is a multiple of 8 from 24 to 256, not {}", instruction.count);
  }
  const int wanted = instruction.count - instruction.index;
  if (wanted > warp.block->spare_registers) return false;
  warp.block->spare_registers -= wanted;
  return true;
}

std::string describe_wait(const Warp& warp, const Instruction& instruction, LaneMask active) {
  if (instruction.code == Code::set_registers) return "registers that no warp hands back";
  if (instruction.code != Code::mbarrier_wait) {
    const Barrier& state = instruction.code != Code::cluster_barrier
                               ? warp.block->barriers.at(barrier_number(warp, instruction))
                               : warp.machine->cluster_barrier;
    return fmt::format("{} more of {} threads", state.threads - state.arrived, state.threads);
  }
  std::string text;
  for_each_lane(active, [&](int lane) {
    if (!text.empty()) return;
    const std::uint32_t address = mbarrier_address(warp, instruction, lane);
    const MBarrier& mbarrier = warp.block->mbarriers.at(address);
    if (is_over(mbarrier, warp.read(instruction.inputs[1])[lane])) return;
    text = fmt::format("phase {} of {}, which lacks {} arrivals and {} bytes", mbarrier.phases,
                       describe_mbarrier(*warp.block, address), mbarrier.missing_arrivals, mbarrier.missing_bytes);
  });
  return text;
}

}  // namespace safetile::detail::gpu::simulator
