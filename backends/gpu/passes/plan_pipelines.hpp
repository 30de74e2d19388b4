// Groups the staged loads into rings of stages that can be filled ahead of their use, and finds the loads that the
// programs of a cluster can share.
#pragma once

#include <set>
#include <vector>

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

struct Ring {
  struct Load {
    const Op* op = nullptr;
    int offset = 0;  ///< In a stage.
    bool multicast = false;
  };

  const Op* parent = nullptr;    ///< The loop or branch that its loads stand directly in.
  const Op* last_use = nullptr;  ///< Beside the loads.
  std::vector<Load> loads{};
  int stage_bytes = 0;
  /// What the loads' addresses need from inside the loop, in order.
  std::vector<const Op*> address_ops{};

  bool is_in_loop() const { return parent != nullptr && parent->code == Opcode::for_loop; }
  bool has_multicast() const;
};

struct PipelinePlan {
  std::vector<Ring> rings;
  /// The grid axis along which pairs of programs form a cluster, or -1.
  int cluster_axis = -1;

  /// The bytes that one more stage in each loop takes.
  int bytes_per_stage() const;
};

/// Warp-specialised: a ring for the loads of each product. Multistage: one for each loop; other loads are in none.
PipelinePlan plan_pipelines(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts);

}  // namespace safetile::detail::gpu
