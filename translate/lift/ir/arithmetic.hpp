// Integer arithmetic as a CUDA thread does it.
#pragma once

#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {

/// The value of `type` that has these low bits.
std::int64_t wrapped(Type type, std::int64_t value);

/// A binary operation or comparison on two values of `type`. Nothing where C++ leaves it undefined.
std::optional<std::int64_t> compute(Op op, Type type, std::int64_t a, std::int64_t b);

/// The lane that a shuffle reads from, counting over the whole block.
std::int64_t shuffle_source(const Node& shuffle, std::int64_t lane, std::int64_t operand);

}  // namespace safetile::detail::port::lifter
