// What the host can check of partitions that take their position from data. The device checks the data itself.
#pragma once

#include <safetile/detail/positions.hpp>

#include <span>
#include <vector>

#include "ir/ir.hpp"

namespace safetile::detail {

/// The kernel's parameters with their placements, and then the two that each placement adds. Muts that were given the
/// same indices or offsets share theirs. Throws as LaunchRules does.
std::vector<Parameter> place_parameters(const ir::Function& kernel, std::span<const LaunchArgument> arguments,
                                        std::span<const Positions> positions, Location where);

}  // namespace safetile::detail
