// The order in which a product's operands lie in shared memory, and the instructions that it leaves open.
//
// Matrix instructions transpose only 16-bit elements. For the other types a load keeps the order of its tensor, so that
// it can still be staged, and mma.sync reads across it if need be. A computed tile is written with K innermost.
#pragma once

#include <optional>

#include "backends/gpu/layout/shared_layout.hpp"
#include "backends/gpu/passes/analysis.hpp"

namespace safetile::detail::gpu {

/// The wgmma for a product, if one fits its shapes and can read both operands.
std::optional<MatrixInstruction> wgmma_for(const Analysis& analysis, const Op& product);
/// The instruction of one warp for a product, if the target has one.
std::optional<MatrixInstruction> warp_mma_for(const Analysis& analysis, const Op& product);

/// The layout of a tile that products read, perhaps through views. `usual_axis` is innermost where they do not mind.
/// With `by_warps_alone`, neither wgmma nor the copy engine touches it.
SharedLayout operand_shared_layout(const Analysis& analysis, Value source, int usual_axis, bool by_warps_alone);

}  // namespace safetile::detail::gpu
