#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/cuda/chip.hpp"
#include "runtime/graph/kernel_graph.hpp"

namespace safetile::detail::cuda {

/// An executable CUDA graph. Kernel graphs that differ only in their arguments take turns in one.
class GraphInstance {
 public:
  /// `mutex` is the device's, which the caller does not hold.
  GraphInstance(const Chip& chip, std::mutex& mutex, std::shared_ptr<const KernelGraph> kernels);
  GraphInstance(const GraphInstance&) = delete;
  GraphInstance& operator=(const GraphInstance&) = delete;
  ~GraphInstance() { destroy(); }

  CUcontext context() const { return context_; }
  /// Whether they have the code and the edges that it was built with.
  bool fits(const KernelGraph& kernels) const;
  /// Updates the nodes whose arguments differ from the last launch's, which does not affect launches in flight.
  /// Needs the device's mutex and context.
  void launch(CUstream stream, const std::shared_ptr<const KernelGraph>& kernels, std::span<const ir::Argument> params);

 private:
  /// Starts a new graph. Needs the device's mutex.
  void add_nodes(const KernelGraph& kernels);
  void add_edges();
  void instantiate();
  /// False if the driver will not move a transfer to its new memory.
  bool update_nodes(const KernelGraph& held, const KernelGraph& kernels, std::span<const ir::Argument> params);
  void update_node(const KernelGraph& kernels, int index, std::span<const ir::Argument> params);
  void destroy() noexcept;

  CUcontext context_;
  std::shared_ptr<const KernelGraph> original_;
  std::vector<std::vector<int>> nodes_of_param_;
  CUgraph graph_ = nullptr;  // An update names a node of it, so it is kept.
  CUgraphExec executable_ = nullptr;
  std::vector<CUgraphNode> nodes_;

  // What the nodes hold. Null or empty where that is unknown.
  std::shared_ptr<const KernelGraph> held_;
  std::vector<ir::Argument> held_params_;
};

}  // namespace safetile::detail::cuda
