#pragma once

#include <string>
#include <string_view>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

std::string_view mnemonic(const Instruction& instruction);
/// The program as text for people.
std::string print(const Program& program);

}  // namespace safetile::detail::gpu
