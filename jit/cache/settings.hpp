// What the environment says about the files that safetile keeps.
#pragma once

#include <filesystem>
#include <string_view>

namespace safetile::detail::cache {

/// Empty if it is not set.
std::string_view variable(const char* name);
/// For a switch that is on by default. Throws std::runtime_error if it is neither.
bool is_on(const char* name);
/// Throws std::runtime_error if nothing names one.
std::filesystem::path folder_path();

}  // namespace safetile::detail::cache
