#include "backends/gpu/simulator/machine.hpp"

#include <algorithm>

#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

Bits poisoned(DType dtype) { return ir::normalize(dtype, ~Bits{0}); }

}  // namespace

void Warp::reset() {
  const RegisterMap& map = machine->register_map;
  frames.assign(1, {&machine->program.body, all()});
  registers.resize(map.row_count * lanes);
  for (const Reg reg : map.lasting) std::fill_n(&registers[map.rows[reg] * lanes], lanes, poisoned(dtype(reg)));
  time = 1;
  clocks.assign(lanes, machine->initial_clock);
  queues.clear();
  matrix_groups = {};
  matrix_uses.assign(map.has_warpgroup_mma ? map.rows.size() : 0, {});
  matrix_fences = 0;
  shared_accesses = {};
  loading.clear();
}

Accessor Warp::shared_accessor(const Instruction& instruction, int lane, Access::Kind kind) {
  Accessor made = accessor(instruction, lane, kind);
  if (!machine->has_bare_barriers) return made;
  made.access.end = Access::End::in_order;
  made.access.time = shared_accesses.add(machine->ordering, instruction);
  if (lane == 0) loading.insert(instruction.outputs.begin(), instruction.outputs.end());
  return made;
}

void Warp::write(Reg reg, const Bits* values, LaneMask active) {
  Bits* row = &registers[machine->register_map.rows[reg] * lanes];
  if (row == values) return;
  if (active == all()) {
    std::copy_n(values, lanes, row);
    return;
  }
  if (machine->program.registers[reg].kind == Register::Kind::value) std::fill_n(row, lanes, poisoned(dtype(reg)));
  for_each_lane(active, [&](int lane) { row[lane] = values[lane]; });
}

LaneMask Warp::where(Reg condition) const {
  const Bits* row = read(condition);
  LaneMask result = 0;
  for (int lane = 0; lane < lanes; ++lane) result |= LaneMask{row[lane] != 0} << lane;
  return result;
}

void Warp::require_all(LaneMask active) const {
  if (active != all()) fail("every lane must take part, but lane {} has diverged", std::countr_one(active));
}

void Warp::release(LaneMask active, Clock& clock) {
  const Clock* joined = nullptr;
  for_each_lane(active, [&](int lane) {
    if (clocks[lane].get() != joined) clock.join(*clocks[lane]);
    joined = clocks[lane].get();
    clock.advance(first_agent + lane, time);
  });
  ++time;
}

void Warp::acquire(LaneMask active, const Clock& clock) {
  SharedClock before;
  SharedClock after;
  for_each_lane(active, [&](int lane) {
    if (clocks[lane] != before) {
      before = clocks[lane];
      auto joined = std::make_shared<Clock>(clock);
      joined->join(*before);
      after = std::move(joined);
    }
    clocks[lane] = after;
  });
}

Machine::Machine(const Program& kernel, const ir::Invocation& launch, int grid_blocks)
    : program(kernel),
      invocation(launch),
      block_count(grid_blocks),
      register_map(map_registers(kernel)),
      ordering(kernel),
      global(kernel.signature, launch),
      blocks(kernel.plan.cluster) {
  walk(program.body,
       [&](const Instruction& each) { has_bare_barriers = has_bare_barriers || each.code == Code::bare_barrier; });
  int agent = 0;
  for (Block& block : blocks) {
    block.warps.resize(program.plan.threads / program.lanes);
    for (Warp& warp : block.warps) {
      warp.machine = this;
      warp.block = &block;
      warp.lanes = program.lanes;
      warp.first_thread = agent % program.plan.threads;
      warp.first_agent = agent;
      agent += program.lanes;
    }
  }
}

void Machine::start_cluster(int cluster) {
  ordering.start_cluster(cluster);
  agents = program.plan.threads * program.plan.cluster;
  int id = cluster * program.plan.cluster;
  for (Block& block : blocks) {
    block.id = id++;
    block.shared.reset(program.plan.shared_bytes);
    block.barriers.clear();
    block.mbarriers.clear();
    block.visits.clear();
    block.spare_registers = 0;
    block.turns = {};
    block.exited = false;
    for (Warp& warp : block.warps) warp.reset();
  }
}

}  // namespace safetile::detail::gpu::simulator
