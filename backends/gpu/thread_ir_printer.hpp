#pragma once

#include <string>
#include <string_view>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// The program as text for people.
std::string_view mnemonic(const Instruction& instruction);
std::string print(const Program& program);

}  // namespace safetile::detail::gpu
