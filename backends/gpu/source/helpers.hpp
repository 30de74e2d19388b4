// The functions that a source defines for itself. A compiler's time grows with every line, so it gets only those that
// it calls.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace safetile::detail::gpu {

struct Helper {
  std::string_view name;
  std::string_view definition;
};

/// Defines what `source` calls, directly or not, of the vendor's helpers and of those that are the same everywhere.
std::string define_helpers(std::string_view source, std::span<const Helper> of_vendor);

}  // namespace safetile::detail::gpu
