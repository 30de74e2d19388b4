// Runs the thread-level IR on the CPU, and refuses any program whose result could depend on a GPU's timing.
#pragma once

#include <cstdint>

#include "backends/gpu/simulator/bank_conflicts.hpp"
#include "backends/gpu/thread_ir.hpp"
#include "ir/arguments.hpp"

namespace safetile::detail::gpu {

struct SimulatorOptions {
  /// The most clusters that a persistent plan is launched with: few, so that each takes several programs.
  int resident_clusters = 2;
  /// The instructions that the warps of one cluster may run before they are taken to loop for ever.
  std::int64_t step_limit = 1'000'000'000;
  /// If given, an AMD program's bank conflicts are added to it.
  BankConflicts* bank_conflicts = nullptr;
};

/// Runs one launch on host memory, and returns the last check that was raised. Throws KernelError for a race, a
/// deadlock, an access that is out of bounds or misaligned, and whatever else the hardware would refuse.
ir::Fault simulate(const Program& program, const ir::Invocation& invocation, const SimulatorOptions& options = {});

}  // namespace safetile::detail::gpu
