// Gathers and scatters inside a tile, which go through shared memory unless their positions are fixed and near.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// These give the operation's result in each layout that it is computed in.
std::vector<RegisterTile> emit_extract(Context& context, const Op& op);
std::vector<RegisterTile> emit_insert(Context& context, const Op& op);

/// The two steps of an insert, for a tile that stays in shared memory while a loop scatters into it.
SharedTile spill(Context& context, const RegisterTile& source);
void insert_into(Context& context, const Op& op, const SharedTile& tile);

}  // namespace safetile::detail::gpu
