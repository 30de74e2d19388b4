#pragma once

#include <memory>

#include "backends/gpu/runtime/chip.hpp"

namespace safetile::detail::amd {

/// Throws DeviceError if there is no such GPU, or safetile cannot compile for it.
std::unique_ptr<const gpu::Chip> open_chip(int index);

}  // namespace safetile::detail::amd
