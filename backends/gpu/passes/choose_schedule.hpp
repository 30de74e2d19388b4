// The kernel-wide choices: the schedule, the size of a block, and each product's instruction.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "backends/gpu/layout/layout.hpp"
#include "backends/gpu/passes/analysis.hpp"

namespace safetile::detail::gpu {

struct ScheduleChoice {
  bool warp_specialized = false;
  /// The threads that compute; a producer's come on top.
  BlockShape block;
  /// For each mma; none means ordinary multiply-adds.
  std::map<const Op*, std::optional<MatrixInstruction>> instructions;
  /// The loads that go straight to shared memory, where products read them.
  std::set<const Op*> staged_loads;
};

ScheduleChoice choose_schedule(const Analysis& analysis);

}  // namespace safetile::detail::gpu
