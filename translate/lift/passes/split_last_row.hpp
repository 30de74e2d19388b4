// A grid-stride loop that carries a value writes rows as long as the grid, and the last of them is short. No view is
// ragged in that way, so the last row gets a view of its own.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

/// Gives whether the buffer is written like that. Each access then becomes two, of which one is masked.
bool split_last_row(Kernel& kernel, int buffer);

}  // namespace safetile::detail::port::lifter
