#pragma once

#include <cstdint>

#include "backends/cuda/driver.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail::cuda {

/// What a stream launches as one step: a kernel, or a graph of them.
class Launchable : public Executable {
 public:
  using Executable::Executable;

  /// Needs the device's mutex and context. `fault_flag` is used if may_fail().
  virtual void launch(CUstream stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const = 0;
  virtual bool prints() const = 0;
};

}  // namespace safetile::detail::cuda
