#pragma once

namespace safetile::detail {

/// A place in the user's source. Built on builtins, which more compilers have than std::source_location.
struct Location {
  const char* file = nullptr;
  int line = 0;

  /// As a default argument, the place of the call.
  static constexpr Location here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace safetile::detail
