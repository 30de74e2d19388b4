#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "backends/gpu/runtime/chip.hpp"

namespace safetile::detail::cuda {

/// `context` is the chip's.
std::unique_ptr<gpu::DriverGraph> make_graph(const gpu::Chip& chip, CUcontext context);

}  // namespace safetile::detail::cuda
