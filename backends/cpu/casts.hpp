// Conversions between element types, in plain vector instructions, rounding as ir/scalar.cpp does.
#pragma once

#include "backends/cpu/code.hpp"

namespace safetile::detail::cpu {

Reg emit_cast(Code& code, DType to, DType from, Reg value);

}  // namespace safetile::detail::cpu
