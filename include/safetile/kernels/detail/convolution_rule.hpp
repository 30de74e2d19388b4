// Chooses how a convolution is computed: its method, its tile, and the box of pixels that makes the tile's rows.
#pragma once

#include <safetile/kernels/detail/product_rule.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace safetile::detail::library {

struct ConvolutionSize {
  std::array<std::int64_t, 3> pixels;  ///< Of the result.
  std::int64_t groups;
  std::int64_t outputs;  ///< Of one group, as are the inputs.
  std::int64_t inputs;
  std::int64_t taps;
  int element_bytes;
  bool has_channels_last;
};

/// A tile, with its rows as a box of pixels.
struct BoxedTile {
  std::array<int, 3> box{};
  GemmTile tile{};
};

/// Each tile with its pixels in a line, in a plane, and if `Forms` is 3 in a cube. These fit images that are long,
/// large and small.
template <std::size_t Forms, std::size_t Count>
constexpr auto in_boxes(const std::array<GemmTile, Count>& tiles) {
  std::array<BoxedTile, Forms * Count> boxed{};
  for (std::size_t i = 0; i < boxed.size(); ++i) {
    const GemmTile tile = tiles[i / Forms];
    const std::array<std::array<int, 3>, 3> boxes{{{1, 1, tile.rows}, {1, 8, tile.rows / 8}, {tile.rows / 16, 4, 4}}};
    boxed[i] = {boxes[i % Forms], tile};
  }
  return boxed;
}

/// Matrix instructions take at least 32 bytes of each row.
template <class T>
inline constexpr auto packed_tiles =
    in_boxes<2>(std::to_array<GemmTile>({{128, 64, 32}, {128, 16, std::max<int>(32 / sizeof(T), 16)}}));
inline constexpr int bundle_channels = 32;
inline constexpr auto bundled_tiles = in_boxes<2>(std::to_array<GemmTile>({{128, bundle_channels, bundle_channels}}));
inline constexpr auto depthwise_tiles = in_boxes<2>(std::to_array<GemmTile>({{128, 32, 1}}));

/// With fewer groups than outputs in each, a product of the taps has more columns to fill.
inline bool is_depthwise(const ConvolutionSize& size) {
  return size.inputs == 1 && size.groups > 1 && size.groups >= size.outputs;
}

/// The most neighbouring groups that fit one step together, and leave none over.
inline std::int64_t groups_in_bundle(const ConvolutionSize& size) {
  if (size.inputs == 0 || size.outputs == 0) return 1;
  std::int64_t count = std::max<std::int64_t>(bundle_channels / std::max(size.inputs, size.outputs), 1);
  while (size.groups % count != 0) --count;
  return count;
}

/// Whether a tap's channels would fill little of a step, or not much and in pieces that no wide copy can move.
inline bool needs_packing(const ConvolutionSize& size) {
  return size.inputs < 8 || (size.inputs < 32 && size.inputs * size.element_bytes % 16 != 0);
}

/// Fills in what the caller has left open.
inline Options convolution_options(Options given, const ConvolutionSize& size, GemmTile tile) {
  // Filters stay in the cache, so that sharing their loads gains less than the blocks lose by waiting for each other.
  if (given.cluster == 0) given.cluster = 1;
  // A copy engine takes as long for a short row as for a whole line.
  const bool has_short_rows = tile.depth * size.element_bytes <= 64;
  if (given.schedule == Schedule::automatic && has_short_rows) given.schedule = Schedule::multistage;
  return given;
}

struct ConvolutionPlan {
  std::size_t tile = 0;              ///< Its position in the list.
  std::array<int, 3> axes{0, 1, 2};  ///< The axis of pixels that each axis of its box lies along.
};

inline double estimate_cycles(const Rates& machine, const ConvolutionSize& size, GemmTile tile, std::int64_t boxes) {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double bytes = real(tile.rows + std::min<std::int64_t>(tile.columns, size.outputs)) *
                       real(std::min<std::int64_t>(tile.depth, size.inputs)) * size.element_bytes;
  const double step =
      overlapped(tile.rows * tile.columns * tile.depth / machine.multiply_adds, bytes / machine.cache_bytes);
  const double program = real(size.taps) * real(ceil_div(size.inputs, tile.depth)) * step + machine.program_cycles;
  const double programs = real(boxes) * real(size.groups) * real(ceil_div(size.outputs, tile.columns));
  const ProductSize operands{1, 1, 1, 1, real(size.element_bytes), real(size.element_bytes)};
  // Of two boxes that take equally many waves, the one with fewer programs loads less.
  const double waves = programs / machine.processors;
  return (std::ceil(waves) + waves / 100) * program * crowding(machine, operands, tile);
}

/// Takes the quickest of the tiles, or of those that are `wanted` unless that is all zeros. A box may lie along the
/// axes in any order, so that little of it hangs over the edges whatever the number and the size of the images.
inline ConvolutionPlan plan_convolution(const Rates& machine, const ConvolutionSize& size,
                                        std::span<const BoxedTile> tiles, GemmTile wanted = {}) {
  ConvolutionPlan best;
  double least = std::numeric_limits<double>::infinity();
  for (ConvolutionPlan plan; plan.tile < tiles.size(); ++plan.tile) {
    const auto& [box, tile] = tiles[plan.tile];
    if (wanted != GemmTile{} && tile != wanted) continue;
    // Unless channels are neighbours in memory, the pixels of a row are likely to be, and the box keeps to them.
    do {
      std::int64_t boxes = 1;
      for (int axis = 0; axis < 3; ++axis) boxes *= ceil_div(size.pixels[plan.axes[axis]], box[axis]);
      const double cycles = estimate_cycles(machine, size, tile, boxes);
      if (cycles < least) best = plan;
      least = std::min(least, cycles);
    } while (size.has_channels_last && std::ranges::next_permutation(plan.axes).found);
  }
  return best;
}

}  // namespace safetile::detail::library
