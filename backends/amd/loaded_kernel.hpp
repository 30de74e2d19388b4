#pragma once

#include <cstdint>
#include <memory>

#include "backends/amd/compile.hpp"
#include "backends/gpu/runtime/loaded_kernel.hpp"

namespace safetile::detail::amd {

class LoadedKernel final : public gpu::LoadedKernel {
 public:
  LoadedKernel(const gpu::Chip& chip, const std::shared_ptr<const ir::Function>& traced, Binary binary);

  void launch(gpu::StreamHandle stream, const ir::Invocation& invocation,
              const std::uint32_t* fault_flag) const override;
};

}  // namespace safetile::detail::amd
