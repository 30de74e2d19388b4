// Loops over the elements of a tile. They are real loops, so the code does not grow with the tile.
#pragma once

#include <functional>

#include "backends/cpu/reader.hpp"

namespace safetile::detail::cpu {

/// Calls `body(first, count)` in a loop over whole groups of `size`, and once more for what is left of `extent`.
void for_each_group(Code& code, int extent, int size, const std::function<void(Reg, int)>& body);
/// Visits a shape in row-major order, but with `axis`, unless it is -1, innermost and `lanes` at a time.
void for_each_position(Code& code, const ir::Shape& shape, int axis, int lanes,
                       const std::function<void(const Position&)>& body);
/// `position`, moved to `lanes` neighbours from `first` along `axis`.
Position along(Position position, int axis, Reg first, int lanes);

/// Emits `body` twice, to run with no bounds tests when `op`, if any, and the loads fused into `tiles` lie inside.
void split_on_bounds(const Frame& frame, const ir::Op* op, const ir::Values& tiles,
                     const std::function<void(Bounds)>& body);

/// Writes lanes of a row-major tile that starts at `base`.
void write(Code& code, Reg base, const ir::Type& type, const Position& position, Reg value);

}  // namespace safetile::detail::cpu
