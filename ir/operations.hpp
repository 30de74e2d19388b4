// The columns of the operation table, include/safetile/detail/operations.def.
#pragma once

#include <safetile/detail/dtype.hpp>
#include <safetile/detail/opcode.hpp>

#include <cstdint>

namespace safetile::detail::ir {

/// How an operation's operands, result and axes relate. Only `fold` and `product` reduce an axis.
enum class Form : std::uint8_t {
  leaf,
  map,       ///< Element-wise; operands and result have one type.
  function,  ///< A `map` that expand_math rewrites.
  compare,
  select,
  conversion,
  rearrange,
  fold,
  product,
  block_access,
  indexed_access,
  control,
  assertion,
  output,
};

/// The element types that an operation accepts.
enum class Domain : std::uint8_t {
  any,
  computable,  ///< All but the narrow floats.
  number,      ///< Integers, f32 and f64.
  integer,
  logic,  ///< Integers and bool.
  real,   ///< f32 and f64.
  single,
};

enum class Effect : std::uint8_t {
  none,
  read,     ///< Reads its parameter, which only a Mut or an Atomic lets change.
  write,    ///< Must run even if its result is unused.
  regions,  ///< Has the effects of what it contains.
};

inline constexpr int variadic = -1;

struct OpInfo {
  const char* name;
  Form form;
  int operand_count;
  Domain domain;
  Effect effect;
};

const OpInfo& info(Opcode code);
bool accepts(Domain domain, DType type);
/// Whether each element of the result depends on the same element of the operands alone.
bool is_elementwise(Opcode code);
const char* name_of(Combine combine);

}  // namespace safetile::detail::ir
