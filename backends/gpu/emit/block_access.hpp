// Loads and stores of tiles. An interior tile takes a path with no bounds at all.
#pragma once

#include <utility>
#include <vector>

#include "backends/gpu/emit/addressing.hpp"
#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// When the access could skip its bounds; no_reg if it would gain nothing by that.
Reg interior_condition(Context& context, const Op& access, const Layout& layout);

/// The run that starts at `point`, packed, or `pads` where it is not `wanted`.
Regs load_run(Context& context, BlockAddressing& addressing, const Point& point, const Regs& pads, Reg wanted);
/// Independent loads, each in a layout.
std::vector<RegisterTile> emit_loads(Context& context, const std::vector<std::pair<const Op*, Layout>>& loads);
void emit_store(Context& context, const Op& store, const Layout& layout);
/// Starts the cp.async copies of a staged load, if `enabled`.
void emit_copy_async(Context& context, const Op& load, const SharedTile& destination, Reg enabled);

}  // namespace safetile::detail::gpu
