#pragma once

#include <exception>
#include <span>
#include <vector>

#include "jit/kernel_state.hpp"

namespace safetile::detail {

/// Makes the checks of each step, and lists the binaries that have yet to be compiled, once each.
std::vector<MissingBinary> find_missing(Task& work, Location where);
/// Returns the failure of each, or null.
std::vector<std::exception_ptr> compile_in_parallel(std::span<const MissingBinary> missing);

}  // namespace safetile::detail
