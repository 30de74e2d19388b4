// Object code, linked into this process and run on all cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "backends/cpu/entry.hpp"
#include "ir/arguments.hpp"

namespace safetile::detail::cpu {

/// Copies share the code, and the last one frees it.
class Executable {
 public:
  /// Links the bytes of an object file that `generate` made for this machine. Throws CompileError if it cannot.
  explicit Executable(std::span<const std::byte> object);
  /// Loads what link_library made, with no LLVM. Throws DeviceError if it cannot.
  static Executable from_library(std::span<const std::byte> library);

  /// Runs every program, and returns the first failed check of the first program that has one. Thread-safe.
  ir::Fault run(const ir::Invocation& invocation) const;

  std::int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  Executable() = default;
  void find_symbols(const std::function<void*(const char*)>& find);

  std::shared_ptr<void> linker_;
  Entry* entry_ = nullptr;
  std::int64_t scratch_bytes_ = 0;
  std::int64_t grain_ = 1;
};

}  // namespace safetile::detail::cpu
