#pragma once

#include <string>

#include "backends/gpu/target.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::amd {

/// HIP C++ that includes no header and calls no library. Throws CompileError if the kernel prints.
std::string print_source(const gpu::Program& program, const gpu::Target& target);

}  // namespace safetile::detail::amd
