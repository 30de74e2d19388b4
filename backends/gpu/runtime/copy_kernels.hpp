// Fills and copies: by the driver, or by a kernel where it has no call for one.
#pragma once

#include <safetile/detail/layout.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/gpu/runtime/chip.hpp"
#include "backends/gpu/runtime/module.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail::gpu {

/// For Chip::compile_support.
extern const char* const copy_kernels_source;

/// The kernels are compiled when first needed. Each call needs the device's mutex and a ChipScope.
class CopyKernels {
 public:
  explicit CopyKernels(const Chip& chip) : chip_(chip) {}

  void fill(StreamHandle stream, std::byte* data, std::int64_t count, int element_size, Bits value);
  void copy(StreamHandle stream, const Strided& target, const Strided& source, int element_size);

 private:
  void launch(StreamHandle stream, const char* name, std::int64_t count, void** parameters);

  const Chip& chip_;
  std::optional<Module> module_;
};

}  // namespace safetile::detail::gpu
