// How many blocks of a kernel fit on one processor: an SM, a compute unit, or RDNA's pair of them.
#pragma once

#include <safetile/resources.hpp>

#include <string_view>

#include "backends/gpu/target.hpp"

namespace safetile::detail::gpu {

struct Occupancy {
  int blocks = 0;
  int most_warps = 0;      ///< That the processor could hold.
  std::string_view limit;  ///< What keeps out one more block.
};

Occupancy occupancy(const Target& target, const Resources& resources);

}  // namespace safetile::detail::gpu
