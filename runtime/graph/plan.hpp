// What an st::Graph holds. A rebind makes another, so a replay keeps the tensors that it was made with.
#pragma once

#include <safetile/graph.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/graph/net_use.hpp"

namespace safetile::detail {

/// One step of a queue: consecutive nodes on one device, or else one task of another kind. It is never copied.
struct GraphStage {
  const Step* task = nullptr;

  Backend* device = nullptr;
  /// Its arguments are the graph's Params. Null if every node is empty.
  std::shared_ptr<const Executable> code{};
  std::int64_t nodes = 0;
  std::int64_t transfers = 0;  ///< Among the nodes.
  /// Every replay claims them, which also puts replays in order.
  TensorData fault_flags{};
  std::vector<NetUse> net_uses{};
  PerArgument<Claim> claims{};  ///< They point into the two above.
};

struct GraphParam {
  std::shared_ptr<const ParamCell> cell;
  std::vector<int> steps{};
};

struct GraphPlan {
  std::unique_ptr<Task> task;  ///< Prepared, and never queued.
  std::vector<GraphStep> steps;
  Dependences dependences;
  std::deque<GraphStage> stages;
  std::vector<GraphParam> params;

  mutable std::mutex mutex;
  /// The values of the Params that last met the kernels' requirements; none before the first replay.
  mutable std::vector<ir::Argument> accepted;
};

using MakeFill = TaskHandle (*)(TensorData target, Bits value);

/// `fill` clears temporaries. In a graph that is a launch, which this folder knows nothing of.
GraphData plan_graph(TaskHandle& operation, MakeFill fill, Location where);
/// Throws OwnershipError for a graph that was moved from.
const GraphPlan& plan_of(const GraphData& graph);

}  // namespace safetile::detail
