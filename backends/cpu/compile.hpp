// The CPU back end: optimised tile IR to an object file, and that to code which runs. docs/cpu.md explains how.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/machine.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::cpu {

struct ObjectCode {
  std::string source;            ///< LLVM IR, after its passes.
  std::vector<std::byte> bytes;  ///< The object file, which is all that an Executable needs.
};

/// Makes code for launches that fit `specialization`, without loading it. Thread-safe.
ObjectCode generate(const ir::Function& optimized, const ir::Specialization& specialization,
                    const Machine& machine = Machine::host());

}  // namespace safetile::detail::cpu
