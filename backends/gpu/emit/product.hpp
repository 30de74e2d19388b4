// Matrix products: by wgmma, by a warp's matrix instruction, or by multiply-adds.
#pragma once

#include <functional>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// A product that is complete on return. `meanwhile` runs once, early among its instructions.
RegisterTile emit_product(Context& context, const Op& product, const std::function<void()>& meanwhile = {});

/// Starts a wgmma product, as one group, on the variables in `sums`.
void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums);

}  // namespace safetile::detail::gpu
