// What each instruction does to the `active` lanes of a warp, of which there is at least one.
// Those that return a bool can block: they return false, and are tried again when other warps have run.
#pragma once

#include <cstdint>
#include <string>

#include "backends/gpu/simulator/machine.hpp"

namespace safetile::detail::gpu::simulator {

// values.cpp
void compute(Warp& warp, const Instruction& instruction, LaneMask active);
/// Packing, shuffles, and what the launch tells a thread.
void produce_value(Warp& warp, const Instruction& instruction, LaneMask active);

// accesses.cpp
void load(Warp& warp, const Instruction& instruction, LaneMask active);
/// Gives the outputs of a load their fallbacks in the lanes of `reached` that are not `active`.
void take_fallbacks(Warp& warp, const Instruction& instruction, LaneMask reached, LaneMask active);
void store(Warp& warp, const Instruction& instruction, LaneMask active);
void update_atomically(Warp& warp, const Instruction& instruction, LaneMask active);
void move_matrices(Warp& warp, const Instruction& instruction, LaneMask active);
void copy_async(Warp& warp, const Instruction& instruction, LaneMask active);
/// Commits or waits for the groups of copy_async or tensor_store.
void manage_groups(Warp& warp, const Instruction& instruction, LaneMask active);

// barriers.cpp
void warp_barrier(Warp& warp, LaneMask active);
bool barrier(Warp& warp, const Instruction& instruction, LaneMask active);
void mbarrier_init(Warp& warp, const Instruction& instruction, LaneMask active);
void mbarrier_arrive(Warp& warp, const Instruction& instruction, LaneMask active);
bool mbarrier_wait(Warp& warp, const Instruction& instruction, LaneMask active);
bool set_registers(Warp& warp, const Instruction& instruction, LaneMask active);
/// The mbarrier in `block` whose current phase a lane is about to count towards.
MBarrier& open_phase(Warp& warp, const Instruction& instruction, int lane, Block& block, std::uint32_t address);
void complete_phase_if_due(MBarrier& mbarrier);
/// What a blocked instruction still lacks.
std::string describe_wait(const Warp& warp, const Instruction& instruction, LaneMask active);

// tensor_copies.cpp
void check_tensor_map(const Program& program, const ir::Invocation& invocation, int index);
void tensor_load(Warp& warp, const Instruction& instruction, LaneMask active);
void tensor_store(Warp& warp, const Instruction& instruction, LaneMask active);

// waves.cpp
void load_buffer(Warp& warp, const Instruction& instruction, LaneMask active);
void copy_direct(Warp& warp, const Instruction& instruction, LaneMask active);
void complete_shared_accesses(Warp& warp);
void set_priority(Warp& warp, const Instruction& instruction, LaneMask active);
/// Fails if an input comes from a load of shared memory that no wait has covered.
void require_loaded(const Warp& warp, const Instruction& instruction);

// matrices.cpp
void mma(Warp& warp, const Instruction& instruction, LaneMask active);
void warpgroup_mma(Warp& warp, const Instruction& instruction, LaneMask active);
/// Fails if any other instruction touches a register that a warpgroup_mma still holds, and notes what it writes.
void watch_matrix_registers(Warp& warp, const Instruction& instruction);

/// The swizzle of TMA and wgmma, over `span` bytes: address bits from 7 up flip those from 4 up.
constexpr std::uint32_t swizzle(std::uint32_t address, int span) {
  return span <= line_bytes ? address : address ^ (address >> 3 & (span - line_bytes));
}

}  // namespace safetile::detail::gpu::simulator
