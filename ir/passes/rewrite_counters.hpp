// Turns a carried integer that only grows by a fixed amount into an expression of the loop's index, so that an address
// made from it can be bounded, aligned and computed ahead like any other.
#pragma once

#include "ir/ir.hpp"

namespace safetile::detail::ir {

void rewrite_counters(Function& function);

}  // namespace safetile::detail::ir
