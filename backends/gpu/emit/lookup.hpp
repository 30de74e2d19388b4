// Gathers inside a tile that is in registers. They go through shared memory unless their positions stay within warps.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// The operation's result in each layout that it is computed in.
std::vector<RegisterTile> emit_extract(Context& context, const Op& op);

/// Of the element at a position in a row-major tile.
Reg address_of(ThreadBuilder& builder, const SharedTile& tile, Reg position);

}  // namespace safetile::detail::gpu
