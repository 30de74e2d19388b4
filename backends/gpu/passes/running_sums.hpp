// Finds the products of a loop that only add to a carried tile. Nothing looks at such a tile before the loop ends, so
// their work may run on into the next turn.
#pragma once

#include <map>

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

/// Each such operation, with the loop's argument that it adds to.
using RunningSums = std::map<const Op*, Value>;

RunningSums find_running_sums(const Analysis& analysis, const LayoutPlan& layouts, const Op& loop);

}  // namespace safetile::detail::gpu
