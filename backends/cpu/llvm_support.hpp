// Ownership and errors for LLVM's C interface, whose headers compile far faster than the C++ ones.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "backends/cpu/llvm_api.hpp"

namespace safetile::detail::cpu {

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

template <class Handle, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Disposer<Dispose>>;

/// Readies LLVM's code generator for the host, once.
void initialize_llvm();
/// Call after each use of LLVM, which makes its statics as it needs them: see `llvm_has_exited`.
void watch_for_exit();
/// Copies a message that LLVM allocated, and frees it.
std::string take_message(char* message);
/// Throws CompileError, saying what was being done, if there is an error.
void throw_if(LLVMErrorRef error, const char* doing);

}  // namespace safetile::detail::cpu
