#include "backends/gpu/occupancy.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

// Each has a share of the registers, and its own warps.
constexpr int schedulers = 4;

struct Processor {
  int warps = 0;
  int blocks = 0;
  int registers = 512;  ///< Of one lane of a scheduler.
  int register_granule = 8;
  int shared_bytes = 0;
  int reserved_bytes = 0;  ///< Shared memory that the system adds to each block's.
};

Processor processor_of(const Target& target) {
  if (target.architecture == Architecture::rdna3)
    return {
        .warps = 64, .blocks = 32, .registers = 1536, .register_granule = 24, .shared_bytes = 2 * target.shared_bytes};
  if (target.is_amd()) return {.warps = 32, .blocks = 16, .shared_bytes = target.shared_bytes};
  const std::string& name = target.name;
  const int warps = name == "sm_80" || name.starts_with("sm_9") || name.starts_with("sm_10") ? 64 : 48;
  constexpr int reserved = 1024;
  return {.warps = warps,
          .blocks = name == "sm_86" || name == "sm_87" || name == "sm_88" ? 16 : warps / 2,
          .shared_bytes = target.shared_bytes + reserved,
          .reserved_bytes = reserved};
}

}  // namespace

Occupancy occupancy(const Target& target, const Resources& resources) {
  const Processor processor = processor_of(target);
  const int warps = resources.threads / target.lanes;
  Occupancy found{processor.warps / warps, processor.warps, "the number of warps"};
  const auto limit = [&](int blocks, std::string_view reason) {
    if (blocks < found.blocks) found = {blocks, processor.warps, reason};
  };
  // On AMD's chips it is the barriers that run out, and one wave needs none.
  if (warps > 1 || !target.is_amd()) limit(processor.blocks, "the number of blocks");
  const int granule = processor.register_granule;
  const int registers = (std::max(resources.registers, 1) + granule - 1) / granule * granule;
  limit(processor.registers / registers * schedulers / warps, "registers");
  limit(processor.shared_bytes / std::max(resources.shared_bytes + processor.reserved_bytes, 1), "shared memory");
  return found;
}

}  // namespace safetile::detail::gpu
