// Places stored tiles in a thread's scratch memory. Tiles whose lives do not overlap share it.
#pragma once

#include <cstdint>
#include <map>

#include "backends/cpu/fusion.hpp"

namespace safetile::detail::cpu {

/// Offsets are in bytes, and multiples of a cache line.
struct ScratchPlan {
  /// Each stored tile, in row-major order. A loop's argument and result share a place, and its yield too if it can.
  std::map<ir::Value, std::int64_t> tiles;
  /// By a loop's argument: where its next value waits, if the old one is still needed while that is computed.
  std::map<ir::Value, std::int64_t> staging;
  /// By the result of an `mma`: room for both factors in the type of the sum, `b` first.
  std::map<ir::Value, std::int64_t> factors;
  std::int64_t bytes = 0;
};

ScratchPlan plan_scratch(const ir::Function& function, const Fusion& fusion);

}  // namespace safetile::detail::cpu
