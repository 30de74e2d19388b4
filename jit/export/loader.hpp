// The files that st::load_kernels has read, as a source of binaries.
#pragma once

#include <memory>

#include "ir/specialization.hpp"
#include "runtime/backend.hpp"

namespace safetile::detail {

class KernelState;

/// Code from a file for a launch with these facts. For a kernel that was loaded by name, it throws CompileError with
/// the reason if there is none. For any other it gives null, after one warning if a file seems to be meant for it.
std::shared_ptr<const Executable> load_exported(const KernelState& kernel,
                                                const std::shared_ptr<const ir::Function>& function, Backend& backend,
                                                const ir::Specialization& facts);

}  // namespace safetile::detail
