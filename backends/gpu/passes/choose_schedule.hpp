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
  /// The threads that run one program; a producer's come on top.
  BlockShape block;
  /// For a kernel that is written thread by thread: the shape of its lanes, which threads take in row-major order.
  std::optional<Shape> lanes;
  /// Ping-pong: two teams of that size run programs by turns, or the two halves of one take turns in its loops.
  int teams = 1;
  bool takes_turns = false;
  /// For each mma; none means ordinary multiply-adds.
  std::map<const Op*, std::optional<MatrixInstruction>> instructions;
  /// The loads that go straight to shared memory: operands of products, and what operands are computed from.
  std::set<const Op*> staged_loads;

  bool is_wgmma(const Op& op) const;
};

/// As far as the target and the options go.
bool allows_warp_specialization(const Analysis& analysis);
bool producer_can_load_operand(const Analysis& analysis, const Op& load);

/// With `spares_memory`, only the operands themselves are staged, and there is one team.
ScheduleChoice choose_schedule(const Analysis& analysis, bool spares_memory);

}  // namespace safetile::detail::gpu
