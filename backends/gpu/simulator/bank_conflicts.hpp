// Counts the bank conflicts of AMD's shared memory, from the addresses that lanes really give.
#pragma once

#include <cstdint>
#include <map>

#include "backends/gpu/simulator/lanes.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// For each load or store of shared memory that ran: the cycles that its phases took beyond one each.
using BankConflicts = std::map<const Instruction*, std::int64_t>;

namespace simulator {

struct Warp;

/// Ignores other instructions, and other vendors' programs.
void count_bank_conflicts(const Warp& warp, const Instruction& instruction, LaneMask active, BankConflicts& conflicts);

}  // namespace simulator
}  // namespace safetile::detail::gpu
