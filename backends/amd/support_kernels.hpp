// The runtime's own kernels, for AMD.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/target.hpp"

namespace safetile::detail::amd {

/// A kernel of one thread that ends once the word at its one parameter is not 0.
inline constexpr const char* waiter_name = "safetile_await_signal";
extern const char* const waiter_source;

/// As Chip::compile_support.
std::vector<std::byte> compile_support_kernels(const std::string& source, std::string_view name,
                                               const gpu::Target& target);

}  // namespace safetile::detail::amd
