// Finds the products of a loop that only add to a carried sum. Nothing looks at such a sum before the loop ends, so a
// schedule may let their work run on into the next turn.
#pragma once

#include <map>

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

/// Each such product, with the loop's argument that it adds to.
using RunningSums = std::map<const Op*, Value>;

RunningSums find_running_sums(const Analysis& analysis, const LayoutPlan& layouts, const Op& loop);

}  // namespace safetile::detail::gpu
