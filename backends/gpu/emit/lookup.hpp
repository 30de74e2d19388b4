// Gathers and scatters inside a tile, which go through shared memory unless their positions are fixed and near.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// These give the operation's result in each layout that it is computed in.
std::vector<RegisterTile> emit_extract(Context& context, const Op& op);
std::vector<RegisterTile> emit_insert(Context& context, const Op& op);

}  // namespace safetile::detail::gpu
