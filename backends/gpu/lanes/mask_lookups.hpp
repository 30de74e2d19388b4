#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// A lookup in a resident tile takes the mask of the choice that follows it, where that spares a clamp or tells which
/// lanes read. The clamps that a mask makes needless go, from inserts too, and so does the mask of an insert
/// that could fill its tile.
void mask_lookups(ir::Function& function, const ir::Specialization& specialization);

}  // namespace safetile::detail::gpu
