// Matrix products by wgmma.
#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Starts a wgmma product, as one group, on the variables in `sums`. It adds to them unless it `overwrites`.
void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums, bool overwrites);

/// A product that adds to zeros, one instruction's sums at a time; see finish_pieces.
RegisterTile multiply_in_pieces(Context& context, const Op& product);

}  // namespace safetile::detail::gpu
