#pragma once

#include <cstdint>

namespace safetile::detail {

enum class Opcode : std::uint8_t {
#define SAFETILE_OP(name, form, operands, domain, effect) name,
#include <safetile/detail/operations.def>
};

/// How `atomic` and `insert` join a new value to the old one.
enum class Combine : std::uint8_t { exchange, add, min, max, bit_and, bit_or, bit_xor, compare_exchange };

}  // namespace safetile::detail
