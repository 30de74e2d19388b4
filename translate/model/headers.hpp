// The headers that a kernel on its own may include.
#pragma once

#include <string>
#include <string_view>

namespace safetile::detail::port::model {

enum class Dialect { cuda, hip };

bool is_kernel_header(std::string_view name);

/// The `#include` lines that the names in `code` call for.
std::string includes_for(std::string_view code, Dialect dialect);

}  // namespace safetile::detail::port::model
