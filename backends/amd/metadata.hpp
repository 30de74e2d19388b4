#pragma once

#include <safetile/resources.hpp>

#include <cstddef>
#include <span>

namespace safetile::detail::amd {

/// The threads, registers, scratch and LDS that a code object declares for its one kernel.
Resources read_resources(std::span<const std::byte> code_object);

}  // namespace safetile::detail::amd
