#include "backends/cpu/llvm_support.hpp"

#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>
#include <safetile/errors.hpp>

#include <atomic>
#include <cstdlib>

#include "backends/cpu/machine.hpp"

namespace safetile::detail::cpu {
namespace {

constinit std::atomic<bool> exited = false;

}  // namespace

const SharedLibrary& llvm_library() {
  static const auto* const library = [] {
    const Dependency llvm{"LLVM", "install LLVM 22's library (apt install libllvm22), or set SAFETILE_LLVM to it"};
    const char* const chosen = secure_getenv("SAFETILE_LLVM");
    if (chosen != nullptr && *chosen != '\0') return new SharedLibrary({chosen}, llvm);
    return new SharedLibrary({SAFETILE_LLVM_PATH, SAFETILE_LLVM_NAME}, llvm);
  }();
  return *library;
}

bool llvm_has_exited() { return exited; }

// Handlers and destructors run newest first, so this one runs before any static that LLVM has made is destroyed.
void watch_for_exit() {
  std::atexit([] { exited = true; });
}

void initialize_llvm() {
  if (exited) throw CompileError("cannot compile for the CPU while the process exits; do it before main returns");
  [[maybe_unused]] static const bool is_ready = [] {
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
      const std::string name = fmt::format("LLVMInitialize{}{}", SAFETILE_QUOTE_VALUE(LLVM_NATIVE_ARCH), part);
      reinterpret_cast<void (*)()>(llvm_library().find(name.c_str()))();
    }
    return true;
  }();
}

std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  return message == nullptr ? "" : message;
}

void throw_if(LLVMErrorRef error, const char* doing) {
  if (error == nullptr) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  throw CompileError(fmt::format("LLVM could not {}: {}", doing, message.get()));
}

}  // namespace safetile::detail::cpu
