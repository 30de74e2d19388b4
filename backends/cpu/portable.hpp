// Code for other machines than this one, in a form that the system's own loader reads, so that it runs without LLVM.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/machine.hpp"

namespace safetile::detail::cpu {

/// A set of features that a whole generation of processors has.
struct Level {
  std::string name;       ///< As users and files spell it.
  std::string processor;  ///< As LLVM does.
  std::string features;   ///< Those that the lowering asks about.
  bool runs_here;

  /// Needs LLVM.
  Machine machine() const { return {Machine::host().triple, processor, features}; }
};

/// Those of this machine's architecture, the best first.
std::vector<Level> levels();

/// Links the object file that `generate` made into a shared library, by running `cc`. Throws CompileError.
std::vector<std::byte> link_library(std::span<const std::byte> object);

}  // namespace safetile::detail::cpu
