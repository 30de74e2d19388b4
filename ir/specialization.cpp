#include "ir/specialization.hpp"

#include <safetile/element.hpp>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace safetile::detail::ir {

ArgumentFacts describe_argument(const Parameter& parameter, const Argument& argument) {
  ArgumentFacts facts;
  if (parameter.kind == ParameterKind::scalar) return facts;
  if (argument.scalar != 0) facts.scalar_divisor = 1U << std::countr_zero(argument.scalar | vector_bytes);
  int single_axis = -1;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    if (argument.extents[axis] <= 1) {
      single_axis = axis;
    } else if (argument.strides[axis] == 1) {
      facts.unit_axis = static_cast<std::int8_t>(axis);
    }
  }
  if (facts.unit_axis < 0) facts.unit_axis = static_cast<std::int8_t>(single_axis);

  const int size = size_of(parameter.dtype);
  std::uint64_t multiples = reinterpret_cast<std::uintptr_t>(argument.data) | vector_bytes;
  facts.regular = true;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    const std::int64_t extent = argument.extents[axis];
    facts.regular = facts.regular && (extent == 1 || (extent > 1 && argument.strides[axis] > 0));
    if (axis == facts.unit_axis) {
      facts.whole_vectors = extent % (vector_bytes / size) == 0;
    } else if (extent > 1) {
      multiples |= static_cast<std::uint64_t>(argument.strides[axis]) * size;
    }
  }
  facts.alignment = static_cast<std::uint8_t>(multiples & -multiples);
  return facts;
}

bool is_narrow(const Parameter& parameter, const Argument& argument) {
  std::int64_t reach = 0;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    const std::int64_t extent = argument.extents[axis];
    if (extent <= 1) continue;
    if (extent > narrow_limit || std::abs(argument.strides[axis]) > narrow_limit) return false;
    reach += (extent - 1) * std::abs(argument.strides[axis]);
    if (reach > narrow_limit) return false;
  }
  return true;
}

std::uint8_t even_axes(const Grid& grid) {
  unsigned axes = 0;
  for (int axis = 0; axis < max_rank; ++axis) axes |= (grid[axis] % 2 == 0 ? 1U : 0U) << axis;
  return static_cast<std::uint8_t>(axes);
}

Specialization assume_dense(const std::vector<Parameter>& parameters, const Options& options) {
  Specialization dense{.arguments = {}, .options = options};
  int grid_rank = -1;
  for (const Parameter& parameter : parameters) {
    Argument example;
    std::int64_t stride = 1;
    for (int axis = parameter.rank - 1; axis >= 0; --axis) {
      const bool tiled = parameter.kind == ParameterKind::mut && parameter.extents[axis] != dyn;
      example.extents[axis] = tiled || parameter.extents[axis] == dyn ? vector_bytes : parameter.extents[axis];
      example.strides[axis] = stride;
      stride *= example.extents[axis];
      if (!tiled) continue;
      grid_rank = std::max(grid_rank, axis + 1);
      dense.even_grid_axes |= 1U << axis;
    }
    if (parameter.kind == ParameterKind::mut) grid_rank = std::max(grid_rank, 0);
    dense.arguments.push_back(describe_argument(parameter, example));
  }
  // With no Mut the launch sets the grid, which may then have any rank.
  dense.grid_rank = static_cast<std::int8_t>(grid_rank < 0 ? max_rank : grid_rank);
  return dense;
}

}  // namespace safetile::detail::ir
