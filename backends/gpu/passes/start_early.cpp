#include "backends/gpu/passes/start_early.hpp"

namespace safetile::detail::gpu {

void start_early(Program& program) {
  // The predecessor may still be writing the inputs, and ptxas is free to lift a read-only load over the wait.
  walk(program.body, [](Instruction& instruction) {
    if (instruction.code == Code::load_global) instruction.read_only = false;
  });
  // No thread can end without waiting, so a kernel that waits for this one has waited for all before it.
  program.body.insert(program.body.begin(), {{.code = Code::launch_dependents}, {.code = Code::await_predecessor}});
  program.plan.starts_early = true;
}

}  // namespace safetile::detail::gpu
