#pragma once

#include <string>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// The program as text for people.
std::string print(const Program& program);

}  // namespace safetile::detail::gpu
