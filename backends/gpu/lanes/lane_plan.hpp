// What the emitters know of a kernel that has a thread for each lane.
#pragma once

#include "backends/gpu/lanes/meetings.hpp"
#include "backends/gpu/lanes/neighbours.hpp"

namespace safetile::detail::gpu {

struct LanePlan {
  LanePlan(const Analysis& analysis, const LayoutPlan& layouts, BlockShape block);
  LanePlan(const LanePlan&) = delete;
  LanePlan& operator=(const LanePlan&) = delete;
  ~LanePlan() = default;

  /// Whether each of these positions, in a tile of their own shape, lies in the same aligned 32 as its own lane.
  bool stays_in_warp(Value positions) const;
  /// Whether an insert, and those that follow it before anything reads, write every element of their tile.
  bool overwrites_all(const Op& insert) const;

  const Analysis& analysis;
  const Expressions expressions;
  const LinearForms forms;
  const FixedValues fixed;
  const Neighbours neighbours;
  Meetings meetings;

 private:
  bool stays_in_warp(Value positions, const Shape& lanes, int depth) const;
};

}  // namespace safetile::detail::gpu
