#include "partition/placement_rules.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>

#include "ir/placement.hpp"
#include "partition/describe.hpp"
#include "partition/launch_rules.hpp"

namespace safetile::detail {
namespace {

void check_positions(const LaunchRules& rules, std::size_t mut, const LaunchArgument& argument,
                     const Positions& positions) {
  const Layout& layout = argument.tensor.layout;
  const TensorData& source = positions.source.tensor;
  const auto refuse = [&](const std::string& why) {
    throw ShapeError(
        rules.message(fmt::format("{} has shape {}, and {}", rules.argument_name(mut), describe(layout.shape()), why)));
  };
  if (positions.is_tensor && !source.storage) {
    throw OwnershipError(rules.message(fmt::format("the tensor that gives the {} of argument {} was moved from",
                                                   ir::source_name(positions.kind), mut)));
  }
  if (argument.partition.is_along || argument.partition.chunked_axes != 0)
    refuse("window, at and segments do not go with along or chunks; leave those out, or use permuted");
  if (positions.axis < 0 || positions.axis >= layout.rank) {
    refuse(fmt::format("no axis {} for its {}; give an axis below {}", positions.axis,
                       positions.kind == PlacementKind::window ? "window" : "segments", layout.rank));
  }
  if (positions.kind == PlacementKind::window) {
    if (positions.length < 0 || positions.length > layout.extents[positions.axis]) {
      refuse(fmt::format("no window of length {} fits axis {}; give a length from 0 to that extent", positions.length,
                         positions.axis));
    }
    if (positions.is_tensor && source.layout.size() != 1) {
      refuse(fmt::format("the position of its window has shape {}; pass a tensor or view of one element",
                         describe(source.layout.shape())));
    }
  } else if (positions.kind == PlacementKind::segments) {
    if (source.layout.size() == 0) refuse("its segments have no offsets; pass one more than there are segments");
    if ((argument.partition.cyclic_axes >> positions.axis & 1) != 0)
      refuse("its segments cannot be cyclic; leave out cyclic for that axis");
  }
}

bool share_a_table(const Parameter& one, const Positions& its, const Parameter& other, const Positions& others) {
  const auto tile = [](const Parameter& mut) {
    return mut.placement.kind == PlacementKind::segment_tiles ? mut.extents[mut.placement.axis] : 0;
  };
  return one.placement.kind == other.placement.kind && one.placement.kind != PlacementKind::window &&
         tile(one) == tile(other) && its.source.tensor.storage == others.source.tensor.storage &&
         its.source.tensor.layout == others.source.tensor.layout;
}

void add_source_and_table(std::vector<Parameter>& parameters, const Positions& positions, PlacementKind kind,
                          DType owned) {
  parameters.push_back(positions.is_tensor ? Parameter{ParameterKind::ref, positions.dtype, 1, {dyn}}
                                           : Parameter{ParameterKind::scalar, positions.dtype});
  const bool is_list = kind == PlacementKind::indices || kind == PlacementKind::segments;
  parameters.push_back(
      is_list ? Parameter{ParameterKind::ref, DType::i64, 1, {dyn}}
              : Parameter{ParameterKind::ref, kind == PlacementKind::window ? owned : DType::i64, 2, {dyn, dyn}});
}

// Which tile a program has depends on the offsets, so no other partition can name the same programs.
void check_same_tiles(const LaunchRules& rules, const std::vector<Parameter>& parameters) {
  const auto tiled = std::ranges::find(parameters, PlacementKind::segment_tiles,
                                       [](const Parameter& parameter) { return parameter.placement.kind; });
  for (std::size_t i = 0; tiled != parameters.end() && i < parameters.size(); ++i) {
    const Placement& placement = parameters[i].placement;
    if (parameters[i].kind != ParameterKind::mut ||
        (placement.source == tiled->placement.source && placement.grid_axis == tiled->placement.grid_axis)) {
      continue;
    }
    throw ShapeError(rules.message(fmt::format(
        "the segments of {} are cut into tiles, and {} is not cut alike; give every Mut the same offsets and tile "
        "extent, on the same axis of the grid (see permuted)",
        rules.argument_name(tiled - parameters.begin()), rules.argument_name(i))));
  }
}

}  // namespace

std::vector<Parameter> place_parameters(const ir::Function& kernel, std::span<const LaunchArgument> arguments,
                                        std::span<const Positions> positions, Location where) {
  const LaunchRules rules(kernel, arguments, where);
  rules.check_arguments();
  std::vector<Parameter> parameters = kernel.parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Positions& given = positions[i];
    if (given.kind == PlacementKind::none) continue;
    check_positions(rules, i, arguments[i], given);
    const bool is_tiled = given.kind == PlacementKind::segments && parameters[i].extents[given.axis] != dyn;
    const PlacementKind kind = is_tiled ? PlacementKind::segment_tiles : given.kind;
    parameters[i].placement = {kind, given.axis, arguments[i].partition.grid_axis[given.axis]};
    std::size_t first = 0;
    while (first < i && !share_a_table(parameters[i], given, parameters[first], positions[first])) ++first;
    parameters[i].placement.source =
        first < i ? parameters[first].placement.source : static_cast<int>(parameters.size());
    if (first == i) add_source_and_table(parameters, given, kind, parameters[i].dtype);
  }
  check_same_tiles(rules, parameters);
  return parameters;
}

}  // namespace safetile::detail
