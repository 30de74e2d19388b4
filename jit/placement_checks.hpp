// The kernels that check indices and offsets on the device, and write the tables that ir/placement.hpp describes.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/queue.hpp"
#include "runtime/task.hpp"

namespace safetile::detail {

/// A new table, and the steps that fill it, not yet prepared. None of them fails for bad data.
struct PlacementCheck {
  TensorData table;
  std::vector<std::unique_ptr<Task>> steps{};
};

// `limit` is the extent of the axis that the data must stay within. The table is allocated for later steps of `queue`.
PlacementCheck check_indices(Queue& queue, const TensorData& indices, std::int64_t limit);
PlacementCheck check_segments(Queue& queue, const TensorData& offsets, std::int64_t limit);
PlacementCheck check_segment_tiles(Queue& queue, const TensorData& offsets, std::int64_t limit, int tile);

}  // namespace safetile::detail
