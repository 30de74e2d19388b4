#include "backends/cpu/machine.hpp"

#include <fmt/core.h>

#include "backends/cpu/llvm_support.hpp"

namespace safetile::detail::cpu {

Machine Machine::host() {
  return {.triple = take_message(LLVMGetDefaultTargetTriple()),
          .processor = take_message(LLVMGetHostCPUName()),
          .features = take_message(LLVMGetHostCPUFeatures())};
}

bool Machine::has(std::string_view feature) const {
  return (features + ',').find(fmt::format("+{},", feature)) != std::string::npos;
}

std::string Machine::identity() const {
  return fmt::format("LLVM {} {} {} {}", llvm_version(), triple, processor, features);
}

std::string llvm_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

}  // namespace safetile::detail::cpu
