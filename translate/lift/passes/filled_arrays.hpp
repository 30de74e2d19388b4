#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

/// Whether it can be shown that `block` reads only elements of a shared array that it has written itself.
bool is_filled_before_use(const Kernel& kernel, const Block& block, int buffer);

}  // namespace safetile::detail::port::lifter
