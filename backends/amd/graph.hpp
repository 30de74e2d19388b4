#pragma once

#include <memory>

#include "backends/gpu/runtime/chip.hpp"

namespace safetile::detail::amd {

std::unique_ptr<gpu::DriverGraph> make_graph(const gpu::Chip& chip);

}  // namespace safetile::detail::amd
