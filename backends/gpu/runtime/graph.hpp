#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "backends/gpu/runtime/chip.hpp"
#include "backends/gpu/runtime/module.hpp"
#include "runtime/graph/kernel_graph.hpp"

namespace safetile::detail::gpu {

/// The kernel that follows a replay that may fail, for Chip::compile_support.
extern const char* const fault_collector_source;

/// Makes the graphs of one GPU.
class GraphLinker {
 public:
  /// Both belong to the device.
  GraphLinker(const Chip& chip, std::mutex& mutex) : chip_(chip), mutex_(mutex) {}

  /// As Backend::link.
  std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* previous);

 private:
  FunctionHandle fault_collector();

  const Chip& chip_;
  std::mutex& mutex_;
  std::mutex compiling_;
  std::optional<Module> collector_;
};

}  // namespace safetile::detail::gpu
