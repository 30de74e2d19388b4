// The processor that code is made for.
#pragma once

#include <string>
#include <string_view>

namespace safetile::detail::cpu {

struct Machine {
  std::string triple;
  std::string processor;  ///< LLVM's name for it.
  std::string features;   ///< As in "+avx2,-avx512f".

  static Machine host();

  bool has(std::string_view feature) const;
  int vector_bytes() const { return has("avx512f") ? 64 : has("avx") ? 32 : 16; }
  int vector_registers() const { return has("avx512f") || has("neon") ? 32 : 16; }
  /// All that object code depends on beyond the kernel, LLVM's version included: part of a cache's key.
  std::string identity() const;
};

/// Opens LLVM, and gives its version. Throws DeviceError, with what to install, if it is missing.
std::string llvm_version();
/// Whether the process is exiting and may have destroyed LLVM's statics, so that no more code can be made or loaded.
bool llvm_has_exited();

}  // namespace safetile::detail::cpu
