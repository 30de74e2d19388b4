#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/compile.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/tensor_map_cache.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail::cuda {

/// A kernel on one GPU, launched as its plan says.
class LoadedKernel final : public Executable {
 public:
  LoadedKernel(const Chip& chip, const std::shared_ptr<const ir::Function>& traced, const Binary& binary);

  /// Needs the device's mutex and context. `fault_flag` is used if may_fail().
  void launch(CUstream stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const;
  bool prints() const { return prints_; }

 private:
  bool prints_;
  std::int64_t count_resident_blocks(const Chip& chip) const;

  std::string name_;
  gpu::LaunchPlan plan_;
  Module module_;
  CUfunction function_;
  std::int64_t resident_blocks_ = 0;

  // Reused by each launch.
  mutable std::vector<TensorMapCache> tensor_maps_;
  mutable std::vector<Bits> values_;
  mutable std::vector<void*> addresses_;
};

}  // namespace safetile::detail::cuda
