// Chooses the block size and the dynamic shared memory that a kernel is ported for.
#pragma once

#include <string>
#include <vector>

#include "translate/parse/host_code.hpp"
#include "translate/parse/uses.hpp"

namespace safetile::detail::port {

/// Whether CUDA can launch it.
bool is_valid_block(const Dim3& block);

/// Fills in the kernel's block, its origin and its shared bytes, and notes what was in doubt.
void choose_sizes(Kernel& kernel, const Uses& uses, const HostCode& code, const ParseOptions& options);

/// The template arguments, such as "<float, 256>", of the launches of `name` that Clang did not resolve.
std::vector<std::string> arguments_of_lost_launches(const std::string& name, const HostCode& code);

}  // namespace safetile::detail::port
