#include "backends/gpu/simulator/violation.hpp"

#include "backends/gpu/thread_ir_printer.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu::simulator {

std::string describe(const Instruction& instruction) {
  if (instruction.location.file == nullptr) return std::string(mnemonic(instruction));
  return fmt::format("{} at {}", mnemonic(instruction), ir::to_string(instruction.location));
}

}  // namespace safetile::detail::gpu::simulator
