// HIP statements for the memory, matrix and synchronising instructions.
#pragma once

#include <string>

#include "backends/gpu/target.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::amd {

/// The guard is included. The outputs are already declared.
std::string print_statement(const gpu::Program& program, const gpu::Target& target,
                            const gpu::Instruction& instruction);

}  // namespace safetile::detail::amd
