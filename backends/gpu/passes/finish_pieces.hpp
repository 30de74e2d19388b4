// A product that runs in pieces saves registers only if each piece's sums are used up before the next piece starts.
#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// The `index` of a warpgroup_wait that another piece follows.
inline constexpr int ends_piece = 1;

/// Moves the arithmetic on each piece's sums ahead of the next piece.
void finish_pieces(Program& program);

}  // namespace safetile::detail::gpu
