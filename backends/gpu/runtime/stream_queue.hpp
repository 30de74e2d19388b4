#pragma once

#include <memory>

#include "backends/gpu/runtime/capture_queue.hpp"
#include "backends/gpu/runtime/chip.hpp"
#include "backends/gpu/runtime/copy_kernels.hpp"
#include "runtime/backend.hpp"

namespace safetile::detail::gpu {

/// A queue on a new stream of the driver's. `chip` and `copies` belong to `backend`.
std::unique_ptr<Queue> make_stream_queue(Backend& backend, const Chip& chip, CopyKernels& copies);
/// A queue on another library's stream.
std::unique_ptr<Queue> borrow_stream_queue(Backend& backend, const Chip& chip, CopyKernels& copies,
                                           CapturedKernels& captured, StreamHandle stream);

}  // namespace safetile::detail::gpu
