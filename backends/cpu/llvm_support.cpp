#include "backends/cpu/llvm_support.hpp"

#include <fmt/core.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <safetile/errors.hpp>

#include <atomic>
#include <cstdlib>

#include "backends/cpu/machine.hpp"

namespace safetile::detail::cpu {
namespace {

constinit std::atomic<bool> exited = false;

}  // namespace

bool llvm_has_exited() { return exited; }

// Handlers and destructors run newest first, so this one runs before any static that LLVM has made is destroyed.
void watch_for_exit() {
  std::atexit([] { exited = true; });
}

void initialize_llvm() {
  if (exited) throw CompileError("cannot compile for the CPU while the process exits; do it before main returns");
  static const bool ready = LLVMInitializeNativeTarget() == 0 && LLVMInitializeNativeAsmPrinter() == 0;
  if (!ready) throw DeviceError("this build of LLVM cannot make code for this processor");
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
