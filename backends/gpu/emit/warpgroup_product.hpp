// Matrix products by wgmma.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Starts a wgmma product, as one group, on the variables in `sums`.
void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums);

}  // namespace safetile::detail::gpu
