// How operands lie in AMD's shared memory, where no copy engine fixes that. Matrix instructions want runs along K, so
// a tile that comes in another order is turned: as it is read if the chip can do that, and else as it is written.
#pragma once

#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

/// Replaces the plan's shared layouts with ones that are solved for their writers and readers.
void lay_out_operands(const Analysis& analysis, const ScheduleChoice& choice, LayoutPlan& plan);

/// The registers in which a staged load travels to `shared`. To turn it, a thread takes a run from several rows.
Layout fetch_layout(const Analysis& analysis, const Op& load, const SharedLayout& shared, BlockShape block);

}  // namespace safetile::detail::gpu
