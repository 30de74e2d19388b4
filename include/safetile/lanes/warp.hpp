// Shuffles, votes and reductions within warps, which are 32 consecutive lanes on every device.
#pragma once

#include <safetile/lanes/numbering.hpp>

#include <bit>
#include <cstdint>
#include <string>

namespace safetile {
namespace detail {

inline constexpr int warp_lanes = 32;

constexpr bool is_warp_width(int width) {
  return width > 0 && width <= warp_lanes && std::has_single_bit(static_cast<unsigned>(width));
}

/// The low five bits of a shuffle's lane or distance, which are all that the hardware reads.
template <int... S, class X>
Tile<std::int64_t, S...> lane_operand(const X& value, Location location) {
  static_assert(TileOrNumber<X> && std::is_integral_v<ElementOf<X>>, "give a shuffle an integer, or an integer tile");
  if constexpr (AnyTile<X>) {
    return convert_at<Tile<std::int64_t, S...>>(cast<std::int64_t>(value, location) & (warp_lanes - 1), location);
  } else {
    return {static_cast<std::int64_t>(value) & (warp_lanes - 1), location};
  }
}

/// Each lane reads lane `source(own lane)` of its warp, or itself if the block ends before that one.
template <class T, int... S, class Source>
Tile<T, S...> read_in_warp(const Tile<T, S...>& v, int width, Location location, Source source) {
  if (!is_warp_width(width)) {
    throw CompileError(std::string(location.file) + ":" + std::to_string(location.line) + ": a shuffle has width " +
                       std::to_string(width) + "; use a power of two up to 32");
  }
  constexpr int count = lane_count<S...>;
  const auto own = lane_numbers<S...>(location);
  Tile<std::int64_t, S...> from = (own & -warp_lanes) | (source(own & (warp_lanes - 1)) & (warp_lanes - 1));
  if constexpr (count % warp_lanes != 0) from = where(from < count, from, own, location);
  return gather(reshape<count>(v, location), {from}, {}, {}, location);
}

template <int Width, class T, int... S, class Join>
Tile<T, S...> reduce_in_warp(const Tile<T, S...>& v, Location location, Join join) {
  static_assert(is_warp_width(Width), "reduce over a power of two of lanes, up to 32");
  constexpr int count = lane_count<S...>;
  auto total = cast<Computed<T>>(v, location);
  if constexpr (count % Width == 0) {
    for (int distance = Width / 2; distance > 0; distance /= 2) {
      total = join(total, read_in_warp(total, Width, location, [&](const auto& lane) { return lane ^ distance; }));
    }
  } else {
    // Of a neighbouring group that the block's end cuts short, only the first lane is sure to exist.
    for (int distance = 1; distance < Width; distance *= 2) {
      const auto neighbour = [&](const auto& lane) { return (lane ^ distance) & -distance; };
      total = where(neighbour(lane_numbers<S...>(location)) < count,
                    join(total, read_in_warp(total, Width, location, neighbour)), total, location);
    }
  }
  return cast<T>(total, location);
}

}  // namespace detail

namespace warp {

/// `v` of lane `lane % width` in each group of `width` lanes.
template <class T, int... S, class Lane>
Tile<T, S...> shuffle(const Tile<T, S...>& v, const Lane& lane, int width = detail::warp_lanes,
                      detail::Location location = detail::Location::here()) {
  return detail::read_in_warp(v, width, location, [&](const auto& own) {
    return (own & -width) | (detail::lane_operand<S...>(lane, location) & (width - 1));
  });
}

/// `v` of the lane `delta` below, or a lane's own if that is outside its group of `width`.
template <class T, int... S, class Delta>
Tile<T, S...> shuffle_up(const Tile<T, S...>& v, const Delta& delta, int width = detail::warp_lanes,
                         detail::Location location = detail::Location::here()) {
  return detail::read_in_warp(v, width, location, [&](const auto& own) {
    const auto from = own - detail::lane_operand<S...>(delta, location);
    return where(from >= (own & -width), from, own, location);
  });
}

/// `v` of the lane `delta` above, or a lane's own if that is outside its group of `width`.
template <class T, int... S, class Delta>
Tile<T, S...> shuffle_down(const Tile<T, S...>& v, const Delta& delta, int width = detail::warp_lanes,
                           detail::Location location = detail::Location::here()) {
  return detail::read_in_warp(v, width, location, [&](const auto& own) {
    const auto from = own + detail::lane_operand<S...>(delta, location);
    return where(from <= (own | (width - 1)), from, own, location);
  });
}

/// `v` of the lane whose number differs in the bits `flips`, or a lane's own if that is in a later group of `width`.
template <class T, int... S, class Flips>
Tile<T, S...> shuffle_xor(const Tile<T, S...>& v, const Flips& flips, int width = detail::warp_lanes,
                          detail::Location location = detail::Location::here()) {
  return detail::read_in_warp(v, width, location, [&](const auto& own) {
    const auto from = own ^ detail::lane_operand<S...>(flips, location);
    return where(from <= (own | (width - 1)), from, own, location);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAFETILE_WARP_REDUCTION(name, joined)                                                               \
  template <int Width = detail::warp_lanes, class T, int... S>                                              \
  Tile<T, S...> name(const Tile<T, S...>& v, detail::Location location = detail::Location::here()) {        \
    return detail::reduce_in_warp<Width>(v, location, [](const auto& a, const auto& b) { return joined; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Each lane gets the result for its group of `Width` lanes.
SAFETILE_WARP_REDUCTION(reduce_sum, a + b)
SAFETILE_WARP_REDUCTION(reduce_product, (a * b))
SAFETILE_WARP_REDUCTION(reduce_and, (a & b))
SAFETILE_WARP_REDUCTION(reduce_or, a | b)
SAFETILE_WARP_REDUCTION(reduce_xor, a ^ b)
// These two give NaN if there is one, and the next two only if all are.
SAFETILE_WARP_REDUCTION(reduce_max, safetile::max(a, b))
SAFETILE_WARP_REDUCTION(reduce_min, safetile::min(a, b))
SAFETILE_WARP_REDUCTION(reduce_fmax, safetile::fmax(a, b))
SAFETILE_WARP_REDUCTION(reduce_fmin, safetile::fmin(a, b))

#undef SAFETILE_WARP_REDUCTION

/// Bit i says whether the condition holds in lane i of the warp.
template <int... S>
Tile<unsigned, S...> ballot(const Tile<bool, S...>& condition, detail::Location location = detail::Location::here()) {
  const auto lane = cast<unsigned>(detail::lane_numbers<S...>(location) & (detail::warp_lanes - 1), location);
  return warp::reduce_or(cast<unsigned>(condition, location) << lane, location);
}

}  // namespace warp
}  // namespace safetile
