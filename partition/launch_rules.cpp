#include "partition/launch_rules.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/placement.hpp"
#include "ir/specialization.hpp"
#include "partition/describe.hpp"

namespace safetile::detail {
namespace {

bool is_written(const Parameter& parameter) {
  return parameter.kind == ParameterKind::mut || parameter.kind == ParameterKind::atomic;
}

std::string describe(const Tiling& tiling) {
  return detail::describe(Integers(tiling.grid).first(std::max(tiling.rank, 1)));
}

}  // namespace

std::int64_t chunk_length(const LaunchArgument& argument) {
  if (argument.partition.chunked_axes == 0) return 0;
  const std::int64_t extent = argument.tensor.layout.extents[std::countr_zero(argument.partition.chunked_axes)];
  return std::min(static_cast<std::int64_t>(argument.scalar), (extent / ir::vector_bytes + 1) * ir::vector_bytes);
}

std::string LaunchRules::message(std::string_view what) const { return ir::describe(kernel_, where_, what); }

std::string LaunchRules::argument_name(std::size_t index) const {
  for (std::size_t mut = 0; mut < index; ++mut) {
    const Placement& placement = kernel_.parameters[mut].placement;
    if (std::cmp_equal(placement.source, index))
      return fmt::format("the tensor that gives the {} of argument {}", ir::source_name(placement.kind), mut);
  }
  return fmt::format("argument {} ({})", index, ir::to_string(kernel_.parameters[index]));
}

void LaunchRules::check_arguments() const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Parameter& parameter = kernel_.parameters[i];
    const TensorData& tensor = arguments_[i].tensor;
    if (!arguments_[i].fits) {
      throw ShapeError(message(
          fmt::format("the number given as {} does not fit its type; declare a wider Scalar", argument_name(i))));
    }
    if (parameter.kind == ParameterKind::scalar) continue;
    if (!tensor.storage) {
      throw OwnershipError(message(
          fmt::format("{} was moved from; if an operation was given it, use the tensor that its result hands back",
                      argument_name(i))));
    }
    if (parameter.kind == ParameterKind::mut) continue;
    for (int axis = 0; axis < parameter.rank; ++axis) {
      if (parameter.extents[axis] == dyn || parameter.extents[axis] == tensor.layout.extents[axis]) continue;
      throw ShapeError(
          message(fmt::format("{} has shape {}, but axis {} must be {}; slice it, or declare that axis st::dyn",
                              argument_name(i), describe(tensor.layout.shape()), axis, parameter.extents[axis])));
    }
  }
}

std::int64_t LaunchRules::placed_extent(const Placement& placement) const {
  const Layout& table = arguments_[placement.table()].tensor.layout;
  switch (placement.kind) {
    case PlacementKind::window: return table.extents[0];
    case PlacementKind::indices: return table.extents[0] - 1;
    case PlacementKind::segments: return table.extents[0] - 2;
    default: return table.extents[1];
  }
}

std::int64_t LaunchRules::tile_length(std::size_t mut, int axis) const {
  const Parameter& parameter = kernel_.parameters[mut];
  if (arguments_[mut].partition.is_chunked(axis)) return chunk_length(arguments_[mut]);
  return parameter.placement.axis == axis && parameter.placement.is_segmented() ? 1 : parameter.extents[axis];
}

std::int64_t LaunchRules::tile_count(std::size_t mut, int axis) const {
  const Placement& placement = kernel_.parameters[mut].placement;
  const std::int64_t tile = tile_length(mut, axis);
  const std::int64_t extent =
      placement.axis == axis ? placed_extent(placement) : arguments_[mut].tensor.layout.extents[axis];
  return tile == dyn ? 1 : extent / tile + (extent % tile != 0 ? 1 : 0);
}

void LaunchRules::check_partition(std::size_t mut) const {
  const Parameter& parameter = kernel_.parameters[mut];
  const PartitionMap& map = arguments_[mut].partition;
  const auto refuse = [&](const std::string& why) {
    throw ShapeError(message(fmt::format("the partition of {} {}", argument_name(mut), why)));
  };
  if (map.cyclic_axes >> parameter.rank != 0)
    refuse(fmt::format("is cyclic along an axis that it lacks; give cyclic an axis below {}", parameter.rank));
  if (map.chunked_axes != 0) {
    const int axis = std::countr_zero(map.chunked_axes);
    const auto length = static_cast<std::int64_t>(arguments_[mut].scalar);
    if (!std::has_single_bit(map.chunked_axes) || axis >= parameter.rank || parameter.extents[axis] != dyn)
      refuse("cannot have those chunks; give chunks one axis, which the Mut declares st::dyn");
    if (length <= 0) refuse(fmt::format("has chunks of length {}; give a length of at least 1", length));
    if ((map.cyclic_axes & map.chunked_axes) != 0) refuse("cannot have cyclic chunks; leave out cyclic for that axis");
  }
  unsigned used_grid_axes = 0;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    const int grid_axis = map.grid_axis[axis];
    if (grid_axis < 0 && map.is_along) {
      if (tile_count(mut, axis) <= 1 || arguments_[mut].tensor.layout.size() == 0) continue;
      refuse(fmt::format("has {} tiles along axis {}, and -1 stands for one; give along a grid axis for it",
                         tile_count(mut, axis), axis));
    }
    if (grid_axis < 0 || grid_axis >= max_rank || (used_grid_axes >> grid_axis & 1) != 0) {
      refuse(map.is_along
                 ? fmt::format("repeats a grid axis, or names none; give along -1, or distinct axes below {}", max_rank)
                 : fmt::format("is not a permutation; give permuted each axis below {} once", parameter.rank));
    }
    used_grid_axes |= 1U << grid_axis;
  }
}

Tiling LaunchRules::tiling_of(std::size_t mut) const {
  Tiling tiling;
  for (int axis = 0; axis < kernel_.parameters[mut].rank; ++axis) {
    const int grid_axis = arguments_[mut].partition.grid_axis[axis];
    if (grid_axis < 0 || tile_length(mut, axis) == dyn) continue;
    tiling.grid[grid_axis] = tile_count(mut, axis);
    tiling.rank = std::max(tiling.rank, grid_axis + 1);
  }
  return tiling;
}

bool LaunchRules::has_spare_programs(std::size_t mut, const Tiling& programs) const {
  const LaunchArgument& argument = arguments_[mut];
  return tiling_of(mut).grid != programs.grid || (argument.partition.is_along && argument.tensor.layout.size() == 0);
}

bool LaunchRules::starts_tiles_below(std::size_t mut, const Tiling& programs, std::int64_t limit) const {
  const Parameter& parameter = kernel_.parameters[mut];
  for (int axis = 0; axis < parameter.rank && parameter.placement.kind == PlacementKind::none; ++axis) {
    const int grid_axis = arguments_[mut].partition.grid_axis[axis];
    const std::int64_t tile = tile_length(mut, axis);
    if (grid_axis >= 0 && tile != dyn && programs.grid[grid_axis] - 1 > (limit - 1) / tile) return false;
  }
  return true;
}

void LaunchRules::check_covers(std::size_t mut, const Tiling& programs) const {
  const Tiling tiles = tiling_of(mut);
  const auto refuse = [&](const char* why) {
    throw ShapeError(message(fmt::format("{} has a grid of {} tiles, and the launch has {} programs; {}",
                                         argument_name(mut), describe(tiles), describe(programs), why)));
  };
  // Its table has an entry for each tile, and no more.
  if (kernel_.parameters[mut].placement.kind != PlacementKind::none && tiles.grid != programs.grid)
    refuse("with window, at or segments they must be equal");
  if (arguments_[mut].tensor.layout.size() > 0 && !std::ranges::equal(tiles.grid, programs.grid, std::less_equal{}))
    refuse("give it a program for each tile, or slice the tensor");
  // An origin that wrapped could land on the elements of another program.
  if (!starts_tiles_below(mut, programs, max_extent)) refuse("the last one's tile would start past 2^62");
}

Tiling LaunchRules::covering_tiling(Integers counts) const {
  const bool is_empty = counts.size() <= max_rank && std::ranges::count(counts, 0) > 0;
  const Tiling programs = is_empty ? Tiling{.grid = {}, .rank = 1} : requested_tiling(counts);
  for (std::size_t i = 0; i < arguments_.size() && !is_empty; ++i) {
    if (kernel_.parameters[i].kind == ParameterKind::mut) check_covers(i, programs);
  }
  return programs;
}

Tiling LaunchRules::requested_tiling(Integers extents) const {
  Layout programs;
  try {
    programs = Layout::row_major(extents);
  } catch (const ShapeError& error) {
    throw ShapeError(message(fmt::format("the grid's {}", error.what())));
  }
  Tiling tiling{.rank = programs.rank};
  std::ranges::copy(extents, tiling.grid.begin());
  return tiling;
}

Tiling LaunchRules::infer_tiling(const std::optional<GridRequest>& requested) const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (kernel_.parameters[i].kind == ParameterKind::mut) check_partition(i);
  }
  if (requested && requested->allows_spare_programs) return covering_tiling(requested->extents);
  std::optional<Tiling> agreed;
  std::size_t first = 0;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (kernel_.parameters[i].kind != ParameterKind::mut) continue;
    const Tiling tiling = tiling_of(i);
    if (!agreed) {
      agreed = tiling;
      first = i;
    } else if (tiling.grid != agreed->grid) {
      throw ShapeError(message(fmt::format(
          "{} has a grid of {} tiles and {} one of {}; every Mut must have the same, so change a shape or a tile",
          argument_name(first), describe(*agreed), argument_name(i), describe(tiling))));
    }
    agreed->rank = std::max(agreed->rank, tiling.rank);
  }
  if (!requested) {
    if (!agreed) throw ShapeError(message("with no Mut there is no grid to infer; add .grid({...})"));
    return *agreed;
  }
  const Tiling tiling = requested_tiling(requested->extents);
  if (agreed && tiling.grid != agreed->grid) {
    throw ShapeError(message(fmt::format("{} has a grid of {} tiles, not {}; leave out .grid", argument_name(first),
                                         describe(*agreed), describe(tiling))));
  }
  return agreed.value_or(tiling);
}

void LaunchRules::check_disjoint(std::span<const Footprint> footprints) const {
  for (std::size_t i = 0; i < footprints.size(); ++i) {
    if (!is_written(kernel_.parameters[i]) || kernel_.parameters[i].raw) continue;
    if (footprints[i].overlaps_itself()) {
      throw OwnershipError(message(fmt::format(
          "{} is written and overlaps itself, as a broadcast view does; write to its clone()", argument_name(i))));
    }
    for (std::size_t other = 0; other < footprints.size(); ++other) {
      if (other == i || kernel_.parameters[other].raw || !footprints[i].overlaps(footprints[other])) continue;
      throw OwnershipError(
          message(fmt::format("{} is written and overlaps {}; pass disjoint views or a clone(), or pass it once and "
                              "load what you need from it",
                              argument_name(i), argument_name(other))));
    }
  }
}

}  // namespace safetile::detail
