#pragma once

#include <span>
#include <string_view>

#include "backends/gpu/source/helpers.hpp"

namespace safetile::detail::amd {

/// What every source begins with.
std::string_view source_preamble();
std::span<const gpu::Helper> source_helpers();

}  // namespace safetile::detail::amd
