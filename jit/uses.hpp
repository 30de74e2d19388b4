#pragma once

#include <vector>

#include "ir/ir.hpp"
#include "runtime/history.hpp"

namespace safetile::detail {

/// What a traced kernel does to each of its parameters. A Mut is overwritten only if the first access to it stores the
/// whole tile, unmasked and outside any loop or branch.
std::vector<Use> find_uses(const ir::Function& traced);
/// For each parameter, whether it is an integer Scalar that the number of a loop's turns is computed from.
std::vector<bool> find_loop_counts(const ir::Function& traced);

}  // namespace safetile::detail
