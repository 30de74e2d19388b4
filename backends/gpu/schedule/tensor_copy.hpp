// Loads and stores through the copy engine (TMA).
#pragma once

#include <array>
#include <map>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// The resources that stores pass through, by count, size and alignment, so that like stores share them.
using StoreBuffers = std::map<std::array<int, 3>, int>;

/// Starts a staged load, from one thread. With `multicast`, each block of the cluster fetches half for both.
void emit_tensor_load(Context& context, const Op& load, Reg destination, Reg mbarrier, bool multicast);

/// Each warp passes its part of the tile, one `box` at a time, through buffers of its own; so no warp waits for
/// another.
void emit_tensor_store(Context& context, const Op& store, const Layout& layout, const Shape& box, StoreBuffers& known);

}  // namespace safetile::detail::gpu
