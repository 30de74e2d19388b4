// The meaning of each element-wise operation, shared by the interpreter, the constant folders and the simulator.
#pragma once

#include <optional>
#include <string>

#include "ir/operations.hpp"

namespace safetile::detail::ir {

/// Brings the low bits of `raw` into the form of `Bits` for `type`.
Bits normalize(DType type, Bits raw);
Bits read_element(DType type, const void* address);
void write_element(DType type, void* address, Bits value);

/// Applies an element-wise operation whose last operand has type `operand`. Unused operands are ignored.
Bits evaluate(Opcode code, DType result, DType operand, Bits a, Bits b = 0, Bits c = 0);
/// What an atomic or an `insert` leaves in place of `old`. compare_exchange compares bits.
Bits combine(Combine how, DType type, Bits old, Bits value, Bits expected = 0);

/// What a binary operation comes to when its second operand is a known number, or is the first again.
enum class Shortcut : std::uint8_t { none, first, second, zero };
Shortcut find_shortcut(Opcode code, DType type, std::optional<Bits> second, bool same_operands);
bool is_commutative(Opcode code);
/// What a reduction by add, mul, min, max or a bit operation starts from.
Bits identity_of(Opcode combiner, DType type);
/// Whether `to` holds every value of `from`.
bool is_exact_cast(DType from, DType to);

/// The extremes of a type; infinities for f32 and f64.
Bits lowest(DType type);
Bits highest(DType type);

/// The shortest text that reads back as the same value.
std::string format_element(DType type, Bits value);

}  // namespace safetile::detail::ir
