// ROCm's code object manager: Clang and LLD as a library.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/amd/toolchain.hpp"
#include "backends/common/shared_library.hpp"

namespace safetile::detail::amd {

/// In one of these installations of ROCm, or else where the loader looks.
std::optional<LibraryFile> find_comgr(const std::vector<std::string>& rocm_folders);
/// Loads the library. Empty if it compiles for the target.
std::string why_comgr_cannot(const std::string& path, const std::string& target);
CodeObject compile_with_comgr(const std::string& path, const Job& job);

}  // namespace safetile::detail::amd
