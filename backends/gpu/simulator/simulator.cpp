// Control flow and scheduling. Clusters run one after another, and each warp runs until it blocks: races are found
// from the order that the program guarantees, so the order that happens to be taken does not matter.
#include "backends/gpu/simulator/simulator.hpp"

#include <safetile/errors.hpp>

#include <algorithm>
#include <limits>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/diagnostics.hpp"
#include "ir/print_line.hpp"

namespace safetile::detail::gpu {
namespace simulator {
namespace {

constexpr int max_threads = 1024;

void raise(Warp& warp, const Instruction& instruction, LaneMask active) {
  std::uint32_t& flag = warp.machine->fault_flag;
  for_each_lane(active, [&](int lane) {
    if (warp.address(instruction, lane) != reinterpret_cast<std::uintptr_t>(&flag)) fail("that is not the fault flag");
    flag = instruction.inputs.size() > 1 ? warp.read(instruction.inputs[1])[lane] : instruction.index;
  });
}

void print(const Warp& warp, const Instruction& instruction, LaneMask active) {
  for_each_lane(active, [&](int lane) {
    std::vector<Bits> values;
    for (const Reg input : instruction.inputs) values.push_back(warp.read(input)[lane]);
    ir::print_line(warp.machine->program.formats[instruction.index].c_str(), values.data());
  });
}

void control_warpgroup(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  switch (instruction.code) {
    case Code::warpgroup_fence: ++warp.matrix_fences; break;
    case Code::warpgroup_commit: warp.matrix_groups.commit(); break;
    default: warp.matrix_groups.wait(warp.machine->ordering, instruction.count, warp.time);
  }
}

// The two sides of a branch run one after the other, and then the lanes go on together.
void steer(Warp& warp, const Instruction& instruction, LaneMask active) {
  if (instruction.code == Code::loop) {
    if (instruction.body.empty()) fail("it never ends");
    warp.frames.push_back({&instruction.body, active, true});
    return;
  }
  const LaneMask holds = warp.where(instruction.inputs[0]);
  if (instruction.code == Code::branch) {
    warp.frames.push_back({&instruction.otherwise, active & ~holds});
    warp.frames.push_back({&instruction.body, active & holds});
    return;
  }
  if (!warp.frames.back().repeats) fail("it is not directly in a loop");
  warp.frames.back().lanes &= ~active | holds;
}

/// Returns false if the warp must wait.
bool execute(Warp& warp, const Instruction& instruction, LaneMask active) {
  switch (instruction.code) {
    case Code::compute: compute(warp, instruction, active); break;
    case Code::move: warp.write(instruction.outputs[0], warp.read(instruction.inputs[0]), active); break;
    case Code::pack:
    case Code::pack_cast:
    case Code::unpack:
    case Code::widen_pair:
    case Code::pick_bytes:
    case Code::compute_pair:
    case Code::add_elements:
    case Code::thread_id:
    case Code::block_id:
    case Code::block_count:
    case Code::parameter:
    case Code::shared_buffer:
    case Code::shuffle_xor:
    case Code::shuffle_from: produce_value(warp, instruction, active); break;
    case Code::load_global:
    case Code::load_shared: load(warp, instruction, active); break;
    case Code::store_global:
    case Code::store_shared: store(warp, instruction, active); break;
    case Code::atomic_global:
    case Code::atomic_shared: update_atomically(warp, instruction, active); break;
    case Code::raise: raise(warp, instruction, active); break;
    case Code::print: print(warp, instruction, active); break;
    case Code::load_matrix:
    case Code::store_matrix: move_matrices(warp, instruction, active); break;
    case Code::mma:
      if (warp.has_priority) require_loaded(warp, instruction);
      mma(warp, instruction, active);
      break;
    case Code::warp_barrier: warp_barrier(warp, active); break;
    case Code::barrier:
    case Code::barrier_arrive:
    case Code::barrier_any:
    case Code::bare_barrier:
    case Code::cluster_barrier: return barrier(warp, instruction, active);
    case Code::copy_async: copy_async(warp, instruction, active); break;
    case Code::copy_commit:
    case Code::copy_wait:
    case Code::store_commit:
    case Code::store_wait: manage_groups(warp, instruction, active); break;
    case Code::mbarrier_init: mbarrier_init(warp, instruction, active); break;
    case Code::mbarrier_arrive:
    case Code::mbarrier_expect: mbarrier_arrive(warp, instruction, active); break;
    case Code::mbarrier_wait: return mbarrier_wait(warp, instruction, active);
    case Code::tensor_load: tensor_load(warp, instruction, active); break;
    case Code::tensor_store: tensor_store(warp, instruction, active); break;
    case Code::proxy_fence: warp.machine->ordering.add_proxy_fence(warp.first_agent, active, ++warp.time); break;
    case Code::warpgroup_mma: warpgroup_mma(warp, instruction, active); break;
    case Code::warpgroup_fence:
    case Code::warpgroup_commit:
    case Code::warpgroup_wait: control_warpgroup(warp, instruction, active); break;
    case Code::set_registers: return set_registers(warp, instruction, active);
    case Code::load_buffer: load_buffer(warp, instruction, active); break;
    case Code::copy_direct: copy_direct(warp, instruction, active); break;
    case Code::shared_wait: complete_shared_accesses(warp); break;
    case Code::set_priority: set_priority(warp, instruction, active); break;
    case Code::keep_order:
    case Code::launch_dependents:
    case Code::await_predecessor: break;  // One kernel runs at a time.
    case Code::branch:
    case Code::loop:
    case Code::exit_unless: steer(warp, instruction, active); break;
    case Code::hazard: fail("barriers have not been planned");
  }
  return true;
}

LaneMask active_lanes(const Warp& warp, const Instruction& instruction, LaneMask reached) {
  return instruction.guard == no_reg ? reached : reached & warp.where(instruction.guard);
}

bool step(Warp& warp, const Instruction& instruction, LaneMask reached) {
  const LaneMask active = active_lanes(warp, instruction, reached);
  if (active == 0) {
    const Row nothing{};
    for (const Reg reg : instruction.outputs) warp.write(reg, nothing.data(), active);
  } else {
    if (!warp.matrix_uses.empty()) watch_matrix_registers(warp, instruction);
    if (warp.machine->bank_conflicts != nullptr)
      count_bank_conflicts(warp, instruction, active, *warp.machine->bank_conflicts);
    if (!execute(warp, instruction, active)) return false;
  }
  const bool loads = instruction.code == Code::load_global || instruction.code == Code::load_shared;
  if (loads && active != reached && instruction.inputs.size() > 1) take_fallbacks(warp, instruction, reached, active);
  return true;
}

std::string describe_warp(const Warp& warp) {
  return fmt::format("warp {} of block {}", warp.first_thread / warp.lanes, warp.block->id);
}

/// Runs a warp until it blocks or exits, and takes each instruction out of `steps_left`.
void run_warp(Warp& warp, std::int64_t& steps_left) {
  while (!warp.frames.empty()) {
    const std::size_t depth = warp.frames.size() - 1;
    Warp::Frame& frame = warp.frames.back();
    if (frame.repeats && frame.next == frame.region->size()) frame.next = 0;
    if (frame.lanes == 0 || frame.next == frame.region->size()) {
      warp.frames.pop_back();
      continue;
    }
    const Instruction& instruction = (*frame.region)[frame.next];
    try {
      if (steps_left <= 0) fail("it is still running at the step limit");
      if (!step(warp, instruction, frame.lanes)) return;
    } catch (const Violation& violation) {
      fail("{}, in {}: {}", describe(instruction), describe_warp(warp), violation.what());
    }
    ++warp.frames[depth].next;
    --steps_left;
  }
}

// A block's shared memory goes to the next block when it exits, so everything that touches it must be over by then.
void exit_block(Block& block) {
  block.exited = true;
  const auto require_over = [&](const Instruction* instruction) {
    if (instruction != nullptr) fail("block {} may exit while {} is in flight", block.id, describe(*instruction));
  };
  for (const auto& [number, barrier] : block.barriers) {
    if (barrier.arrived > 0) fail("block {} exits with arrivals left at barrier {}", block.id, number);
  }
  Clock known;
  for (Warp& warp : block.warps) {
    require_over(warp.matrix_groups.in_flight());
    for (const Warp::Queues& queues : warp.queues) {
      require_over(queues.copies.in_flight());
      require_over(queues.store_reads.in_flight());
    }
    if (!block.visits.empty()) warp.release(warp.all(), known);
  }
  for (const auto& [agent, visit] : block.visits) {
    if (known[agent] < visit.time) require_over(visit.instruction);
  }
}

[[noreturn]] void report_deadlock(const Machine& machine) {
  std::string text;
  std::string previous;
  for (const Block& block : machine.blocks) {
    for (const Warp& warp : block.warps) {
      if (warp.frames.empty()) continue;
      const Warp::Frame& frame = warp.frames.back();
      const Instruction& instruction = (*frame.region)[frame.next];
      const std::string wait =
          fmt::format("{} for {}", describe(instruction),
                      describe_wait(warp, instruction, active_lanes(warp, instruction, frame.lanes)));
      if (wait != previous) text += fmt::format("\n  {} waits in {}", describe_warp(warp), wait);
      previous = wait;
    }
  }
  fail("deadlock:{}", text);
}

void run_cluster(Machine& machine, std::int64_t steps_left) {
  while (!std::ranges::all_of(machine.blocks, &Block::exited)) {
    const std::int64_t steps_before = steps_left;
    bool any_exited = false;
    for (Block& block : machine.blocks) {
      if (block.exited) continue;
      for (Warp& warp : block.warps) run_warp(warp, steps_left);
      if (std::ranges::all_of(block.warps, [](const Warp& warp) { return warp.frames.empty(); })) {
        exit_block(block);
        any_exited = true;
      }
    }
    if (steps_left == steps_before && !any_exited) report_deadlock(machine);
  }
}

int count_blocks(const Program& program, std::int64_t programs, const SimulatorOptions& options) {
  const LaunchPlan& plan = program.plan;
  if (plan.threads <= 0 || plan.threads > max_threads || plan.threads % program.lanes != 0 || plan.cluster < 1) {
    fail("no launch has clusters of {} blocks of {} threads", plan.cluster, plan.threads);
  }
  const std::int64_t clusters = (programs + plan.cluster - 1) / plan.cluster;
  if (plan.persistent)
    return static_cast<int>(std::min<std::int64_t>(clusters, options.resident_clusters)) * plan.cluster;
  if (programs % plan.cluster != 0 || programs > std::numeric_limits<int>::max()) {
    fail("no launch has {} blocks in clusters of {}", programs, plan.cluster);
  }
  return static_cast<int>(programs);
}

ir::Fault run_launch(const Program& program, const ir::Invocation& invocation, const SimulatorOptions& options) {
  const int blocks = count_blocks(program, ir::program_count(invocation.grid), options);
  if (blocks == 0) return std::nullopt;
  for (int map = 0; map < std::ssize(program.plan.tensor_maps); ++map) check_tensor_map(program, invocation, map);
  Machine machine(program, invocation, blocks);
  machine.bank_conflicts = options.bank_conflicts;
  for (int cluster = 0; cluster < blocks / program.plan.cluster; ++cluster) {
    machine.start_cluster(cluster);
    run_cluster(machine, options.step_limit);
  }
  if (machine.fault_flag == no_fault) return std::nullopt;
  return static_cast<int>(machine.fault_flag);
}

}  // namespace
}  // namespace simulator

ir::Fault simulate(const Program& program, const ir::Invocation& invocation, const SimulatorOptions& options) {
  ir::expect(program.signature.size() == invocation.arguments.size(), "the arguments do not match Program::signature");
  try {
    return simulator::run_launch(program, invocation, options);
  } catch (const simulator::Violation& violation) {
    throw KernelError(fmt::format("kernel '{}' in the simulator: {}", program.name, violation.what()));
  }
}

}  // namespace safetile::detail::gpu
