// Loads and stores of tiles. An interior tile takes a path with no bounds at all.
#pragma once

#include <utility>
#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Independent loads, each in a layout.
std::vector<RegisterTile> emit_loads(Context& context, const std::vector<std::pair<const Op*, Layout>>& loads);
void emit_store(Context& context, const Op& store, const Layout& layout);
/// Starts the cp.async copies of a staged load, if `enabled`.
void emit_copy_async(Context& context, const Op& load, const SharedTile& destination, Reg enabled);

}  // namespace safetile::detail::gpu
