// The name of a binary: a SHA-256 of everything that decides its bytes.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::cache {

inline constexpr std::size_t digest_length = 64;

/// In hexadecimal.
std::string sha256(std::string_view bytes);

/// The linker's hash of this very library. Empty if it has been stripped out.
std::string_view build_id();

/// `compiler` names the target, with its features, and the version of the vendor's compiler.
std::string make_key(const ir::Function& traced, const ir::Specialization& specialization, std::string_view compiler,
                     std::string_view build = build_id());

}  // namespace safetile::detail::cache
