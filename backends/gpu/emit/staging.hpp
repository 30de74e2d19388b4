// How a staged load reaches shared memory on AMD: through registers, or directly where the chip can.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Starts to load this thread's share into registers. It neither branches nor waits.
Regs start_fetch(Context& context, const Op& load);
void write_fetched(Context& context, const Op& load, const Regs& words, const SharedTile& destination);

bool copies_directly(const Context& context, const Op& load);
/// Every wave issues the same number of copy_direct.
void emit_copy_direct(Context& context, const Op& load, const SharedTile& destination);

}  // namespace safetile::detail::gpu
