#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/gpu/runtime/chip.hpp"
#include "runtime/graph/kernel_graph.hpp"

namespace safetile::detail::gpu {

/// An executable graph of the driver's. Kernel graphs that differ only in their arguments take turns in one.
class GraphInstance {
 public:
  /// `mutex` is the device's, which the caller does not hold.
  GraphInstance(const Chip& chip, std::mutex& mutex, std::shared_ptr<const KernelGraph> kernels);

  const Chip& chip() const { return chip_; }
  /// Whether they have the code and the edges that it was built with.
  bool fits(const KernelGraph& kernels) const;
  /// Updates the nodes whose arguments differ from the last launch's, which does not affect launches in flight.
  /// Needs the device's mutex and a ChipScope.
  void launch(StreamHandle stream, const std::shared_ptr<const KernelGraph>& kernels,
              std::span<const ir::Argument> params);

 private:
  /// Starts a new graph. Needs the device's mutex.
  void add_nodes(const KernelGraph& kernels);
  void add_edges();
  void instantiate();
  /// False if the driver will not move a transfer to its new memory.
  bool update_nodes(const KernelGraph& held, const KernelGraph& kernels, std::span<const ir::Argument> params);
  void update_node(const KernelGraph& kernels, int index, std::span<const ir::Argument> params);
  void launch_in_turn(StreamHandle stream, const KernelGraph& kernels, std::span<const ir::Argument> params) const;

  const Chip& chip_;
  std::shared_ptr<const KernelGraph> original_;
  std::vector<std::vector<int>> nodes_of_param_;
  std::unique_ptr<DriverGraph> graph_;

  // What the nodes hold. Null or empty where that is unknown.
  std::shared_ptr<const KernelGraph> held_;
  std::vector<ir::Argument> held_params_;
};

}  // namespace safetile::detail::gpu
