// The tiles that live in shared memory (passes/resident_tiles.hpp): how they get there, and are read and updated.
#pragma once

#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Fills the tiles that start as a constant, outside any loop or branch, together: one barrier then serves them all.
void fill_ahead(Context& context);
/// Makes the buffer of `target` hold `source`, which `user` passes to it.
void enter(Context& context, const Op& user, Value source, Value target);
/// A resident tile in each layout in which it is wanted in registers.
std::vector<RegisterTile> read_whole(Context& context, Value value);

void emit_insert(Context& context, const Op& op);
/// An extract from a resident tile.
RegisterTile emit_lookup(Context& context, const Op& op, const Layout& layout);

}  // namespace safetile::detail::gpu
