#pragma once

#include <span>

#include "backends/gpu/source/helpers.hpp"

namespace safetile::detail::cuda {

/// Conversions and arithmetic that need PTX.
std::span<const gpu::Helper> source_helpers();

}  // namespace safetile::detail::cuda
