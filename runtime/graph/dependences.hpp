#pragma once

#include <span>

#include "runtime/graph/graph_step.hpp"

namespace safetile::detail {

/// The fewest edges that keep each step after the earlier ones that conflict with it.
Dependences find_dependences(std::span<const GraphStep> steps);

}  // namespace safetile::detail
