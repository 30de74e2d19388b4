// The binaries of the runtime's own kernels. An exported file carries them, for a machine that has no compiler.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail::gpu {

class Chip;

/// Remembers the binary that `source` compiles to for a target.
void provide_support_code(const std::string& target, const std::string& source, const std::vector<std::byte>& binary);
/// Whether a device of this target can work without a compiler.
bool has_support_code(const std::string& target);
/// What was provided, or else Chip::compile_support.
std::vector<std::byte> support_code(const Chip& chip, const std::string& source, std::string_view name);

}  // namespace safetile::detail::gpu
