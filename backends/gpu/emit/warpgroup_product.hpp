// Matrix products by wgmma.
#pragma once

#include <map>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// The words of an A in registers, by where each instruction starts in it.
using PackedA = std::map<Point, Regs>;
/// For an A that holds still through a loop, so that no turn writes registers that a product may be reading.
PackedA pack_a(Context& context, const Op& product);

/// Starts a wgmma product, as one group, on the variables in `sums`. It adds to them unless it `overwrites`.
void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums, bool overwrites,
                             const PackedA& packed);

/// A product that adds to zeros, one instruction's sums at a time; see finish_pieces.
RegisterTile multiply_in_pieces(Context& context, const Op& product);

}  // namespace safetile::detail::gpu
