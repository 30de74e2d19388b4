#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/module.hpp"
#include "runtime/graph/kernel_graph.hpp"

namespace safetile::detail::cuda {

/// Makes the graphs of one GPU.
class GraphLinker {
 public:
  /// Both belong to the device.
  GraphLinker(const Chip& chip, std::mutex& mutex) : chip_(chip), mutex_(mutex) {}

  /// As Backend::link.
  std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* previous);

 private:
  CUfunction fault_collector();

  const Chip& chip_;
  std::mutex& mutex_;
  std::mutex compiling_;
  std::optional<Module> collector_;
};

}  // namespace safetile::detail::cuda
