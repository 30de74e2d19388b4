// The text that Clang gets to see.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "translate/parse/parse.hpp"

namespace safetile::detail::port {

/// As UTF-8 with plain line ends and no byte-order mark, and with nvcc's own spellings, such as `<< <`, made Clang's.
/// Lines stay put.
std::string normalized(std::string text);

/// The normalized text of a regular file.
std::optional<std::string> read_source(const std::filesystem::path& file);

/// Absolute, and with no `.` or `..`.
std::string full_path(const std::filesystem::path& path, const std::filesystem::path& base = ".");

bool same_file(const std::string& a, const std::string& b);

/// Whether an include folder is CUDA's or ROCm's.
bool is_toolkit(const std::filesystem::path& folder);

/// The headers that stand in for the toolkits', with paths below `prelude_folder`.
std::vector<Overlay> prelude();

/// The files of prelude/, which the build embeds.
std::vector<Overlay> prelude_headers();

}  // namespace safetile::detail::port
