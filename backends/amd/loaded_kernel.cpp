#include "backends/amd/loaded_kernel.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "backends/amd/driver.hpp"

namespace safetile::detail::amd {
namespace {

// The code object declares its LDS, so a launch asks for no more.
gpu::LaunchPlan without_shared_memory(gpu::LaunchPlan plan) {
  plan.shared_bytes = 0;
  return plan;
}

// A dispatch counts threads, and not blocks, in 32 bits.
std::int64_t most_blocks(const gpu::LaunchPlan& plan) {
  return std::numeric_limits<std::uint32_t>::max() / std::max(plan.threads, 2);
}

}  // namespace

LoadedKernel::LoadedKernel(const gpu::Chip& chip, const std::shared_ptr<const ir::Function>& traced, Binary binary)
    : gpu::LoadedKernel(chip, traced, without_shared_memory(binary.plan), binary.entry,
                        std::move(binary.artifacts.bytes), most_blocks(binary.plan)) {
  if (!plan().persistent) return;
  const gpu::ChipScope scope(chip);
  int count = 0;
  check(driver().hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&count, function(), plan().threads, 0),
        "count the resident blocks");
  // The compiler has made one fit, whatever HIP's estimate says.
  set_resident_blocks(*traced, std::int64_t{std::max(count, 1)} * chip.multiprocessors);
}

void LoadedKernel::launch(gpu::StreamHandle stream, const ir::Invocation& invocation,
                          const std::uint32_t* fault_flag) const {
  const gpu::ChipScope scope(chip());
  check_launch(chip().launch(bind(invocation, fault_flag), stream));
}

}  // namespace safetile::detail::amd
