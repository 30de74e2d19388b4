// A kernel's schedule, as text for people.
#pragma once

#include <safetile/resources.hpp>

#include <string>

#include "backends/gpu/target.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// One turn of the main loop as a timeline, and then what the compiled kernel uses.
std::string explain(const Program& program, const Target& target, const Resources& resources);

}  // namespace safetile::detail::gpu
