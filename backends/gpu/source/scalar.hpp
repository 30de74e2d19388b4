// C++ for single values: types, constants, and the element-wise operations with the IR's total meaning. It calls CUDA's
// built-in functions, and helpers named st_*; each vendor defines those that its compiler lacks.
#pragma once

#include <string>
#include <vector>

#include "ir/operations.hpp"

namespace safetile::detail::gpu {

/// Narrow floats are held as unsigned integers.
const char* c_type(DType dtype);
std::string literal(DType dtype, Bits bits);
/// The unsigned integer type of the same size.
DType bits_type(DType dtype);
std::string bitcast(const std::string& value, DType from, DType to);
/// An element-wise operation whose last operand has type `operand`.
std::string expression(Opcode code, DType result, DType operand, const std::vector<std::string>& inputs);

}  // namespace safetile::detail::gpu
