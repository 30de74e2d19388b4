// Moves a whole tile to memory. Where the two ends lie different ways, square blocks are transposed in registers.
#pragma once

#include <functional>

#include "backends/cpu/loops.hpp"

namespace safetile::detail::cpu {

using Consumer = std::function<void(Reader&, const Position&, Reg)>;

/// Gives `consume` all of `tile`, in vectors along `axis`. If it writes for a memory operation, that is `access`.
void transfer(const Frame& frame, ir::Value tile, int axis, const ir::Op* access, const Consumer& consume);
/// Writes a tile at an offset in scratch memory, unless it is there already.
void copy_to(const Frame& frame, ir::Value tile, std::int64_t offset);
/// Computes the stored result of an operation that could have been fused.
void materialize(const Frame& frame, const ir::Op& op);

}  // namespace safetile::detail::cpu
