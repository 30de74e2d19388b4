// What a prepared task tells a graph about itself.
#pragma once

#include <safetile/param.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/contract.hpp"
#include "ir/specialization.hpp"
#include "runtime/graph/kernel_graph.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {

class KernelState;

struct TensorUse {
  TensorData tensor;
  Use use;
};

/// A node, or else a task that each replay queues a copy of. What it points to lasts as long as the task.
struct GraphStep {
  std::string label;
  std::vector<TensorUse> uses{};

  /// Null for a node.
  const Step* task = nullptr;

  Backend* device = nullptr;
  KernelNode kernel{};
  /// Each argument that is a Param, by its number.
  std::vector<std::pair<int, std::shared_ptr<const ParamCell>>> params{};
  const ir::Function* function = nullptr;
  const ir::Contract* contract = nullptr;
  /// For an export: what the code was compiled from.
  std::shared_ptr<const KernelState> source{};
  ir::Specialization specialization{};
  /// To or from pinned memory, whether by a kernel or not.
  bool is_transfer = false;
};

}  // namespace safetile::detail
