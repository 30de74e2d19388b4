// The waits and bare barriers of an AMD loop, found from what its accesses to the ring's stages depend on.
//
// An access must be complete, by a wait, before the barrier that orders it against another wave's. Where half the waves
// run a barrier behind the rest, that takes two barriers.
#pragma once

#include <map>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

struct StagedLoop {
  int stages = 1;
  /// The variables that point at stages, each with how many turns ahead of the running one its data belongs.
  std::map<Reg, int> turns_ahead{};
  bool is_staggered = false;
};

/// Adds what the loop's body lacks, and leaves no wait that it could do without.
void derive_waits(Instructions& body, const StagedLoop& loop, const Instruction& bare_barrier);

}  // namespace safetile::detail::gpu
