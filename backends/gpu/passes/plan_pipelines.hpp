// Groups the staged loads into rings of stages that can be filled ahead of their use, and finds the loads that the
// programs of a cluster can share.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

struct Ring {
  struct Load {
    const Op* op = nullptr;
    int offset = 0;  ///< In a stage.
    int bytes = 0;
    bool multicast = false;
  };

  const Op* parent = nullptr;  ///< The loop or branch that its loads stand directly in.
  std::vector<Load> loads{};
  int stage_bytes = 0;
  /// Rings of loops that run one after another share a slot: its stages and its barriers.
  int slot = 0;

  /// Warp-specialised: the operations beside the loads that first and last read a stage, and the products that do.
  const Op* first_use = nullptr;
  const Op* last_use = nullptr;
  std::set<const Op*> products{};
  bool is_read_by_lanes = false;  ///< And not by wgmma alone.

  /// Multistage: what the loads' addresses need from inside the loop, in order.
  std::vector<const Op*> address_ops{};

  bool is_in_loop() const { return parent != nullptr && parent->code == Opcode::for_loop; }
  bool has_multicast() const;
};

/// Small loads in a warp-specialised loop, such as scales, which go to registers one turn ahead.
struct ReadAhead {
  std::vector<const Op*> loads;
  std::vector<const Op*> address_ops;
};

/// The stages of the rings in loops, and of the others. A second stage there lets the next program's loads start early.
struct Depths {
  int inner = 1;
  int outer = 1;
};

struct PipelinePlan {
  std::vector<Ring> rings;
  std::map<const Op*, ReadAhead> read_ahead;  ///< By loop.
  /// The grid axis along which pairs of programs form a cluster, or -1.
  int cluster_axis = -1;

  /// The bytes that one more stage takes, in the loops or outside them.
  int bytes_per_stage(bool in_loops) const;
  /// The ring of a staged load and its place there, or nulls.
  std::pair<const Ring*, const Ring::Load*> find(const Op& op) const;
};

/// Warp-specialised: a ring for the loads of each product. Multistage: one for each loop; other loads are in none.
PipelinePlan plan_pipelines(const Analysis& analysis, const ScheduleChoice& choice, const LayoutPlan& layouts);

}  // namespace safetile::detail::gpu
