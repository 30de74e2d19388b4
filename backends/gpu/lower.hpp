// The GPU passes, from optimised tile IR to the thread-level IR.
#pragma once

#include <functional>
#include <string_view>

#include "backends/gpu/target.hpp"
#include "backends/gpu/thread_ir.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

/// Is given the text of each stage, and a name for its file. If it is empty, no text is made.
using StageWriter = std::function<void(std::string_view file, std::string_view text)>;

/// `function` comes from ir::optimize. Throws CompileError if it does not fit the target.
Program lower(const ir::Function& function, const ir::Specialization& specialization, const Target& target,
              const StageWriter& write_stage = {});

}  // namespace safetile::detail::gpu
