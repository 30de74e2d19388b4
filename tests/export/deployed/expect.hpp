#pragma once

#include <safetile/errors.hpp>
#include <safetile/stats.hpp>

#include <cstdio>
#include <fstream>
#include <string>

namespace safetile::testing {

inline int failures = 0;

inline void expect(bool holds, const char* claim) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
  if (!holds) ++failures;
}

template <class Kind>
bool is_refused(const auto& work) {
  try {
    work();
    return false;
  } catch (const Kind&) {
    return true;
  }
}

/// The program's exit status.
inline int finish() {
  bool has_compiler = false;
  std::ifstream mapped("/proc/self/maps");
  for (std::string line; std::getline(mapped, line);)
    has_compiler = has_compiler || line.find("libLLVM") != line.npos || line.find("libnvrtc") != line.npos;
  expect(!has_compiler && stats().compiles == 0, "no compiler was loaded, and nothing was compiled");
  return failures;
}

}  // namespace safetile::testing
