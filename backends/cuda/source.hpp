#pragma once

#include <string>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::cuda {

/// CUDA C++ that includes no header, so that NVRTC compiles it quickly. With `resident_blocks`, ptxas leaves registers
/// for that many.
std::string print_source(const gpu::Program& program, int resident_blocks = 0);

}  // namespace safetile::detail::cuda
