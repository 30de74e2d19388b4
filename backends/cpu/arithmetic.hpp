// The element-wise operations, on scalars or vectors, with the meaning that ir/scalar.cpp gives them.
#pragma once

#include "backends/cpu/code.hpp"
#include "ir/operations.hpp"

namespace safetile::detail::cpu {

/// The twin of ir::evaluate: `operand` is the type of the last operand.
Reg emit_elementwise(Code& code, Opcode opcode, DType result, DType operand, const Regs& operands);
/// The twin of ir::combine, for all but compare_exchange.
Reg emit_combine(Code& code, Combine how, DType type, Reg old, Reg value);
/// a * b + c, in one rounding where that is faster.
Reg emit_multiply_add(Code& code, DType type, Reg a, Reg b, Reg c);

}  // namespace safetile::detail::cpu
