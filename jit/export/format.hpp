// The file of exported kernels. docs/export.md describes it, and every version must stay readable.
#pragma once

#include <string>
#include <string_view>

#include "jit/export/contents.hpp"

namespace safetile::detail {

inline constexpr int export_format_version = 1;

std::string encode_file(const StoredFile& file);
/// Throws std::runtime_error with the reason, which starts with "it".
void decode_file(std::string_view bytes, StoredFile& file);

}  // namespace safetile::detail
