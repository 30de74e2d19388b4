// Inline PTX for the instructions that C++ cannot spell.
#pragma once

#include <string>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::cuda {

/// The statement for a memory, matrix or synchronising instruction, guard included. Its outputs are already declared.
std::string asm_statement(const gpu::Program& program, const gpu::Instruction& instruction);

}  // namespace safetile::detail::cuda
