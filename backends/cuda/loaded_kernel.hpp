#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/compile.hpp"
#include "backends/cuda/launchable.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/tensor_map_cache.hpp"

namespace safetile::detail::cuda {

/// A kernel on one GPU, launched as its plan says.
class LoadedKernel final : public Launchable {
 public:
  LoadedKernel(const Chip& chip, const std::shared_ptr<const ir::Function>& traced, const Binary& binary);

  void launch(CUstream stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const override;
  bool starts_early() const { return plan_.starts_early; }
  /// What `launch` would pass to the driver, valid while the device's mutex is held and until the next call.
  CUDA_KERNEL_NODE_PARAMS bind(const ir::Invocation& invocation, const std::uint32_t* fault_flag) const;

 private:
  /// A parameter that is a word of the arguments as it stands, as most are.
  struct Copied {
    std::size_t offset;  // In bytes, from the first argument.
    Bits* value;
  };
  struct Computed {
    gpu::KernelParameter parameter;
    Bits* value;
  };

  std::int64_t count_resident_blocks(const Chip& chip) const;
  void launch_in_context(CUstream stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const;
  CUresult try_launch(CUstream stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const;

  const Driver& driver_ = driver();
  CUcontext context_;
  std::string name_;
  gpu::LaunchPlan plan_;
  Module module_;
  CUfunction function_;
  std::int64_t resident_blocks_ = 0;

  // Reused by each launch.
  mutable std::vector<TensorMapCache> tensor_maps_;
  mutable std::vector<Bits> values_;
  mutable std::vector<void*> addresses_;
  std::vector<Copied> copied_;
  std::vector<Computed> computed_;
};

}  // namespace safetile::detail::cuda
