// The two ways to keep an AMD SIMD's matrix unit busy through a loop. Its body comes with each cluster of matrix
// instructions between two set_priority, and with the reads for a cluster ahead of the one before it.
#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// Ping-pong: a barrier stands on both sides of each cluster. Of a SIMD's two waves one runs a barrier behind, so it
/// moves data while the other multiplies.
void separate_clusters(Instructions& body, const Instruction& bare_barrier);
/// A barrier among staggered waves orders them only if it is passed twice.
void double_barriers(Instructions& body);

/// Interleave, for one wave on a SIMD: the memory instructions that a cluster does not need are spread through it.
void interleave_clusters(Instructions& body);

}  // namespace safetile::detail::gpu
