// Steps that join a graph which another library is capturing from its own stream.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "backends/gpu/runtime/chip.hpp"
#include "backends/gpu/runtime/copy_kernels.hpp"
#include "runtime/backend.hpp"

namespace safetile::detail::gpu {

/// The kernels of one GPU that such graphs hold. Nobody says when a graph is gone, so they are kept for good.
/// Guarded by the device's mutex.
class CapturedKernels {
 public:
  explicit CapturedKernels(const Chip& chip) : chip_(chip) {}

  /// Keeps the code, and gives the fault flag of all its captured launches; null if it cannot fail.
  const std::uint32_t* add(const std::shared_ptr<const Executable>& code);
  /// Clears the first flag that is raised, and throws its error.
  void collect_faults();

 private:
  const Chip& chip_;
  std::map<std::shared_ptr<const Executable>, std::uint32_t*> flags_;
};

/// All but `stream` belong to `backend`.
std::unique_ptr<Queue> make_capture_queue(Backend& backend, const Chip& chip, CopyKernels& copies,
                                          CapturedKernels& kernels, StreamHandle stream);

}  // namespace safetile::detail::gpu
