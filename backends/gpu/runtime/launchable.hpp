#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "backends/gpu/runtime/chip.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail::gpu {

/// What a stream launches as one step: a kernel, or a graph of them.
class Launchable : public Executable {
 public:
  Launchable(std::shared_ptr<const ir::Function> traced, bool may_fail, bool prints)
      : Executable(std::move(traced), may_fail), prints_(prints) {}

  /// Needs the device's mutex, but no ChipScope. `fault_flag` is used if may_fail().
  virtual void launch(StreamHandle stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const = 0;
  bool prints() const { return prints_; }

 private:
  bool prints_;
};

}  // namespace safetile::detail::gpu
