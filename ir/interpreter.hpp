// The reference meaning of the tile IR: plain loops, one program at a time, with no optimisation to be wrong about.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// How many turns the `while_` loops of one program may take in all.
inline constexpr std::int64_t interpreter_step_limit = std::int64_t{1} << 22;

/// Runs a function whose partitions are bound, on host memory. Throws KernelError at the step limit, and for a race or
/// a stray access through a raw pointer.
Fault interpret(const Function& function, const Invocation& invocation);

/// The elements of those of `wanted` that are made of constants and iotas alone.
std::map<Value, std::vector<Bits>> evaluate_constants(const Function& function, const Values& wanted);

}  // namespace safetile::detail::ir
