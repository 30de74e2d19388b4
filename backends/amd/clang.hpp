// Clang and LLD as programs, for targets that the installed comgr does not know.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/amd/toolchain.hpp"
#include "backends/common/shared_library.hpp"

namespace safetile::detail::amd {

/// The first that knows every target.
inline constexpr int oldest_clang = 20;

struct Clang {
  int version = 0;
  LibraryFile compiler;
  LibraryFile linker;
};

/// Nothing if that is no Clang, is too old, or has no ld.lld beside it. It is not run.
std::optional<Clang> describe_clang(const std::string& path);
/// The newest in these installations of ROCm and in the folders of `search_path`, which colons separate.
std::optional<Clang> find_clang(const std::vector<std::string>& rocm_folders, const std::string& search_path);
CodeObject compile_with_clang(const Clang& clang, const Job& job);

}  // namespace safetile::detail::amd
