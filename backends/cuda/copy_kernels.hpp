// The fills and copies that the driver has no call for.
#pragma once

#include <safetile/detail/layout.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail::cuda {

Cubin compile_copy_kernels(std::string_view architecture);

/// Compiled when first needed. Each call needs the device's mutex and context.
class CopyKernels {
 public:
  explicit CopyKernels(const Chip& chip) : chip_(chip) {}

  void fill_64_bits(CUstream stream, std::byte* data, std::int64_t count, Bits value);
  void copy(CUstream stream, const Strided& target, const Strided& source, int element_size);

 private:
  void launch(CUstream stream, const char* name, std::int64_t count, void** parameters);

  const Chip& chip_;
  std::optional<Module> module_;
};

}  // namespace safetile::detail::cuda
