// The parts of recast_grid.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

bool uses(Statements block, Op op, int axis);
void replace_leaf(Kernel& kernel, Op op, int axis, const Expr& value);

/// If all that the kernel does lies in loops that stride over the grid along `axis`, gives each turn a program.
bool unstride(Kernel& kernel, int axis);

/// If the kernel divides an index by a size, makes the quotient an axis of the grid, and the remainder another.
bool split_index(Kernel& kernel);

}  // namespace safetile::detail::port::lifter
