// Finds where tiles of indices count upward and where tiles hold still. That turns a gather along a row into wide
// accesses, and lets one comparison stand for a whole run of a mask.
#pragma once

#include <array>
#include <vector>

#include "ir/facts.hpp"

namespace safetile::detail::gpu {

/// Lengths, as powers of two, of aligned runs along one axis of a tile.
struct IndexRun {
  int constant = 1;  ///< The elements of each run are equal.
  int counting = 1;  ///< They count up by one, from a multiple of the length.
};

using IndexRuns = std::array<IndexRun, max_rank>;

/// By value.
std::vector<IndexRuns> find_index_runs(const ir::Function& function, const ir::Facts& facts);

}  // namespace safetile::detail::gpu
