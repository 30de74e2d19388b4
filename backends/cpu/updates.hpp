// Operations that go an element at a time, since two elements may name one place.
#pragma once

#include "backends/cpu/frame.hpp"

namespace safetile::detail::cpu {

/// A `gather`, `scatter` or `atomic` on an Atomic parameter, in relaxed order. Any result goes to its home if it is
/// used.
void emit_atomic_access(const Frame& frame, const ir::Op& op, bool result_is_used);
void emit_insert(const Frame& frame, const ir::Op& op);
void emit_print(const Frame& frame, const ir::Op& op);

}  // namespace safetile::detail::cpu
