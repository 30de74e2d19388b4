// Ping-pong within a loop. Two warpgroups in step leave the tensor cores idle while both work on their sums, so a pair
// of barriers lets only one at a time start products: one's softmax then hides under the other's matrix work.
#pragma once

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// The right to start products, which two warpgroups hand back and forth.
struct Baton {
  Instruction take;
  Instruction pass;
};

/// For a program whose barriers are placed. A warpgroup must have been passed the baton before it reaches any loop.
/// Returns whether any loop takes turns.
bool take_turns(Instructions& instructions, const Baton& baton);

}  // namespace safetile::detail::gpu
