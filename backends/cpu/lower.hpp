// Tile IR to an LLVM module that exports what entry.hpp describes.
#pragma once

#include "backends/cpu/code.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::cpu {

void lower(const ir::Function& optimized, const ir::Specialization& specialization, Code& code);

}  // namespace safetile::detail::cpu
