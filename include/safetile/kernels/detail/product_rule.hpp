// Chooses a product's tile and its split along K, by a rough count of the cycles that each choice would take.
#pragma once

#include <safetile/detail/rates.hpp>
#include <safetile/kernels/gemm_options.hpp>
#include <safetile/safetile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace safetile::detail::library {

using kernels::GemmTile;

inline Rates rates_of(const Device& device, DType operand) {
  return rates_for(device.processors(), device.shared_bytes(), operand);
}

struct ProductSize {
  std::int64_t batches;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  double a_bytes;  ///< Of one element.
  double b_bytes;
  double unpacking_rows = 0;  ///< Unpacking a tile of b takes as long as multiplying it by this many rows.
};

struct ProductPlan {
  std::size_t tile = 0;  ///< Its position in the list.
  std::int64_t splits = 1;
};

inline std::int64_t tile_count(const ProductSize& size, GemmTile tile) {
  return size.batches * ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns);
}

/// The factor by which a tile is slower for having few stages in shared memory. With under two it may not fit at all.
inline double crowding(const Rates& machine, const ProductSize& size, GemmTile tile) {
  const double stages = machine.shared_bytes / ((tile.rows * size.a_bytes + tile.columns * size.b_bytes) * tile.depth);
  return machine.shared_bytes == 0 || stages >= 3 ? 1 : stages >= 2 ? 1.25 : 1e6;
}

inline double estimate_cycles(const Rates& machine, const ProductSize& size, GemmTile tile, std::int64_t splits) {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const auto bytes = [&](std::int64_t rows, std::int64_t columns, std::int64_t depth) {
    return (real(std::min(rows, size.rows)) * size.a_bytes + real(std::min(columns, size.columns)) * size.b_bytes) *
           real(depth);
  };
  const double step = overlapped((tile.rows + size.unpacking_rows) * tile.columns * tile.depth / machine.multiply_adds,
                                 bytes(tile.rows, tile.columns, tile.depth) / machine.cache_bytes);
  const std::int64_t programs = std::max<std::int64_t>(tile_count(size, tile) * splits, 1);
  const double program =
      (real(ceil_div(size.depth, tile.depth * splits)) * step + machine.program_cycles) * crowding(machine, size, tile);
  const double bandwidth = real(std::min<std::int64_t>(programs, machine.processors)) * machine.memory_bytes;
  const double cycles = overlapped(real(ceil_div(programs, machine.processors)) * program,
                                   real(size.batches) * bytes(size.rows, size.columns, size.depth) / bandwidth);
  if (splits == 1) return cycles;
  // Each partial sum has 4 bytes, which are written and read again.
  return cycles + machine.launch_cycles + 8 * real(splits * size.batches * size.rows * size.columns) / bandwidth;
}

/// The most parts, up to `wanted`, of which all but the last have equally many steps, and none is empty.
inline std::int64_t even_splits(std::int64_t steps, std::int64_t wanted) {
  return steps == 0 ? 1 : ceil_div(steps, ceil_div(steps, std::max<std::int64_t>(wanted, 1)));
}

/// With `splits` 0, it weighs no split against the one that fills the device.
inline ProductPlan plan_product(const Rates& machine, const ProductSize& size, std::span<const GemmTile> tiles,
                                std::int64_t splits = 0) {
  ProductPlan best;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const auto weigh = [&](std::int64_t wanted) {
      const ProductPlan plan{i, even_splits(ceil_div(size.depth, tiles[i].depth), wanted)};
      const double cycles = estimate_cycles(machine, size, tiles[i], plan.splits);
      if (cycles < least) best = plan;
      least = std::min(least, cycles);
    };
    weigh(splits);
    const std::int64_t filling = machine.processors / std::max<std::int64_t>(tile_count(size, tiles[i]), 1);
    if (splits == 0 && filling > 1) weigh(filling);
  }
  return best;
}

}  // namespace safetile::detail::library
