// Sets of the lanes of one warp.
#pragma once

#include <bit>
#include <cstdint>

namespace safetile::detail::gpu::simulator {

inline constexpr int max_lanes = 64;
using LaneMask = std::uint64_t;

constexpr LaneMask only(int lane) { return LaneMask{1} << lane; }
constexpr LaneMask first_lanes(int count) { return count == max_lanes ? ~LaneMask{0} : only(count) - 1; }
constexpr bool contains(LaneMask lanes, int lane) { return (lanes & only(lane)) != 0; }

template <class Visitor>
void for_each_lane(LaneMask lanes, const Visitor& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace safetile::detail::gpu::simulator
