// Compiles with NVRTC, and looks at the result. None of this needs a GPU.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_container_properties.hpp>
#include <safetile/safetile.hpp>

#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"

namespace safetile::test {

/// The `sample`, or in a full run every generation.
inline std::vector<std::string> targets(const std::vector<std::string>& sample) {
  return is_full_run() ? std::vector<std::string>{"sm_80", "sm_90a", "sm_100", "sm_120"} : sample;
}

inline CompiledKernel compile_or_skip(const detail::KernelBase& kernel, const std::string& target,
                                      const Options& options = {}) {
  std::optional<CompiledKernel> compiled;
  try {
    compiled = compile(kernel, target, options);
  } catch (const DeviceError& error) {
    SKIP("the compiler is missing: " << error.what());
  }
  return *compiled;
}

/// Compiles, and checks what must hold for every kernel.
inline CompiledKernel compile_without_spills(const detail::KernelBase& kernel, const std::string& target,
                                             const Options& options = {}) {
  CompiledKernel compiled = compile_or_skip(kernel, target, options);
  CAPTURE(kernel.name(), compiled.resources().registers);
  CHECK_FALSE(compiled.bytes().empty());
  CHECK(compiled.resources().spill_bytes == 0);
  CHECK_THAT(compiled.resources().warnings, Catch::Matchers::IsEmpty());
  return compiled;
}

/// The same, for a kernel whose bounds can all be proved.
inline CompiledKernel compile_cleanly(const detail::KernelBase& kernel, const std::string& target,
                                      const Options& options = {}) {
  CompiledKernel compiled = compile_without_spills(kernel, target, options);
  CAPTURE(kernel.name());
  CHECK_THAT(compiled.resources().checks, Catch::Matchers::IsEmpty());
  return compiled;
}

/// Whether a line of the source has both pieces of text.
inline bool uses(const CompiledKernel& kernel, const std::string& instruction, const std::string& detail = "") {
  std::istringstream source(kernel.source());
  for (std::string line; std::getline(source, line);) {
    if (line.find(instruction) != std::string::npos && line.find(detail) != std::string::npos) return true;
  }
  return false;
}

inline void check_wide_accesses(const detail::KernelBase& kernel, const std::string& target,
                                const Options& options = {}) {
  const CompiledKernel compiled = compile_cleanly(kernel, target, options);
  CAPTURE(kernel.name());
  CHECK(uses(compiled, "ld.global", ".v4"));
  CHECK(uses(compiled, "st.global", ".v4"));
}

}  // namespace safetile::test
