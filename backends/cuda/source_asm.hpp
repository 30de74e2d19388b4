// Inline PTX for the instructions that C++ cannot spell.
#pragma once

#include <string>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::cuda {

/// A register's name in the source, or a constant's value.
std::string name_of(const gpu::Program& program, gpu::Reg reg);

/// The statement for a memory, matrix or synchronising instruction, guard included. Its outputs are already declared.
std::string asm_statement(const gpu::Program& program, const gpu::Instruction& instruction);

}  // namespace safetile::detail::cuda
