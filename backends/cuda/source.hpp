#pragma once

#include <string>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::cuda {

/// CUDA C++ that includes no header, so that NVRTC compiles it quickly.
std::string print_source(const gpu::Program& program);

}  // namespace safetile::detail::cuda
