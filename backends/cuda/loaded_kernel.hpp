#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cuda/compile.hpp"
#include "backends/cuda/tensor_map_cache.hpp"
#include "backends/gpu/runtime/loaded_kernel.hpp"

namespace safetile::detail::cuda {

/// Adds tensor maps, clusters and early starts.
class LoadedKernel final : public gpu::LoadedKernel {
 public:
  LoadedKernel(const gpu::Chip& chip, const std::shared_ptr<const ir::Function>& traced, Binary binary);

  void launch(gpu::StreamHandle stream, const ir::Invocation& invocation,
              const std::uint32_t* fault_flag) const override;
  gpu::KernelCall bind(const ir::Invocation& invocation, const std::uint32_t* fault_flag) const override;

 private:
  std::int64_t count_resident_blocks() const;
  void launch_in_context(gpu::StreamHandle stream, const ir::Invocation& invocation,
                         const std::uint32_t* fault_flag) const;
  CUresult send(const gpu::KernelCall& call, gpu::StreamHandle stream) const;

  const Driver& driver_ = driver();
  mutable std::vector<TensorMapCache> tensor_maps_;
};

}  // namespace safetile::detail::cuda
