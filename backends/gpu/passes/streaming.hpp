// Finds the accesses whose data should leave the cache first, to keep there what is yet to be read again.
#pragma once

#include <set>

#include "backends/gpu/passes/analysis.hpp"

namespace safetile::detail::gpu {

/// Those of the second of two passes, and the stores of what was looked up in a table.
std::set<const Op*> find_streaming_accesses(const Analysis& analysis);

}  // namespace safetile::detail::gpu
