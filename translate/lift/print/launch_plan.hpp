// How a port's grid is laid out, and what its host function hands to its kernel.
#pragma once

#include <map>

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

struct LaunchPlan {
  explicit LaunchPlan(const Kernel& kernel);

  std::string kernel_name;
  /// The kernel's parameters: buffers as Op::load, and the leaves Op::parameter, Op::grid and Op::present.
  std::vector<std::pair<Op, int>> inputs;
  std::map<int, int> grid_axes;  ///< For each of the kernel's axes that the grid has.
  bool is_inferred = false;      ///< The partitions give the grid.
};

}  // namespace safetile::detail::port::lifter
