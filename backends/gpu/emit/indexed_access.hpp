#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// A gather, scatter or atomic. The result has no registers for a scatter.
RegisterTile emit_indexed_access(Context& context, const Op& access, const Layout& layout);

}  // namespace safetile::detail::gpu
