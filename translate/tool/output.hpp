// Formats and writes what the tool makes.
#pragma once

#include <string>
#include <vector>

namespace safetile::detail::port {

/// In this project's style.
std::string formatted(const std::string& code);

/// Throws `InputError` if `file` cannot be written, or is one of `inputs` under any name.
void check_writable(const std::string& file, const std::vector<std::string>& inputs);

/// Whether writing both would write one file, which need not exist yet.
bool same_destination(const std::string& a, const std::string& b);

/// Replaces the file in one step or not at all. An empty name is standard output. Throws `InputError`.
void write_whole(const std::string& file, const std::string& text);

}  // namespace safetile::detail::port
