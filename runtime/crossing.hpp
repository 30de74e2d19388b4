#pragma once

#include "runtime/queue.hpp"

namespace safetile::detail {

/// Queues a copy, which has elements, on the source's device and then on `queue`, which is the target's.
Pending copy_between_devices(Queue& queue, const TensorData& target, const TensorData& source);

}  // namespace safetile::detail
