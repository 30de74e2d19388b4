#include "partition/launch_rules.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/placement.hpp"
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

Tiling LaunchRules::tiling_of(std::size_t mut) const {
  const Parameter& parameter = kernel_.parameters[mut];
  const PartitionMap& map = arguments_[mut].partition;
  if (map.cyclic_axes >> parameter.rank != 0) {
    throw ShapeError(
        message(fmt::format("the partition of {} is cyclic along an axis that it lacks; give cyclic an axis below {}",
                            argument_name(mut), parameter.rank)));
  }
  Tiling tiling;
  unsigned used_grid_axes = 0;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    const int grid_axis = map.grid_axis[axis];
    if (grid_axis < 0 || (used_grid_axes >> grid_axis & 1) != 0) {
      throw ShapeError(
          message(fmt::format("the partition of {} is not a permutation; give permuted each axis below {} once",
                              argument_name(mut), parameter.rank)));
    }
    used_grid_axes |= 1U << grid_axis;
    const bool is_placed = parameter.placement.axis == axis;
    const int tile = is_placed && parameter.placement.is_segmented() ? 1 : parameter.extents[axis];
    if (tile == dyn) continue;
    const std::int64_t extent =
        is_placed ? placed_extent(parameter.placement) : arguments_[mut].tensor.layout.extents[axis];
    tiling.grid[grid_axis] = (extent + tile - 1) / tile;
    tiling.rank = std::max(tiling.rank, grid_axis + 1);
  }
  return tiling;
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

Tiling LaunchRules::infer_tiling(const std::optional<std::vector<std::int64_t>>& requested) const {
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
  const Tiling tiling = requested_tiling(*requested);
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
