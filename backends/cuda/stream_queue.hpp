#pragma once

#include <memory>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/copy_kernels.hpp"
#include "runtime/backend.hpp"

namespace safetile::detail::cuda {

/// A queue on a new CUDA stream. `chip` and `copies` belong to `backend`.
std::unique_ptr<Queue> make_stream_queue(Backend& backend, const Chip& chip, CopyKernels& copies);

}  // namespace safetile::detail::cuda
