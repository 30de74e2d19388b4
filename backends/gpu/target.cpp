#include "backends/gpu/target.hpp"

#include <array>

namespace safetile::detail::gpu {
namespace {

constexpr int kibibyte = 1024;

struct NvidiaChip {
  std::string_view name;
  int shared_kibibytes;
};

constexpr std::array<NvidiaChip, 12> nvidia_chips{{{"sm_80", 163},
                                                   {"sm_86", 99},
                                                   {"sm_87", 163},
                                                   {"sm_88", 99},
                                                   {"sm_89", 99},
                                                   {"sm_90", 227},
                                                   {"sm_90a", 227},
                                                   {"sm_100", 227},
                                                   {"sm_103", 227},
                                                   {"sm_110", 227},
                                                   {"sm_120", 99},
                                                   {"sm_121", 99}}};

}  // namespace

std::optional<Target> nvidia_target(std::string_view name) {
  for (const NvidiaChip& chip : nvidia_chips) {
    if (chip.name != name) continue;
    return Target{.name = std::string(name),
                  .shared_bytes = chip.shared_kibibytes * kibibyte,
                  // Between these, ptxas would widen the operands itself, and spend additions and registers on it.
                  .fp8_matrix = name == "sm_89" || name.starts_with("sm_12"),
                  .fp8_short_sums = name == "sm_89",
                  .paired_arithmetic = true,
                  .copy_async = true,
                  .load_matrix = true,
                  .store_matrix = !name.starts_with("sm_8"),
                  .warpgroup_matrix = name == "sm_90a",
                  .dependent_launch = !name.starts_with("sm_8")};
  }
  return std::nullopt;
}

std::optional<Target> amd_target(std::string_view name) {
  Target target{
      .name = std::string(name), .lanes = 64, .shared_bytes = 64 * kibibyte, .warp_matrix = MatrixFamily::mfma};
  if (name == "gfx90a") {
    target.architecture = Architecture::cdna2;
  } else if (name == "gfx942") {
    target.architecture = Architecture::cdna3;
    target.fp8_matrix = true;
    target.chiplets = 8;
  } else if (name == "gfx950") {
    target.architecture = Architecture::cdna4;
    target.fp8_matrix = true;
    target.shared_bytes = 160 * kibibyte;
    target.copy_direct = true;
    target.chiplets = 8;
  } else if (name == "gfx1100") {
    target.architecture = Architecture::rdna3;
    target.lanes = 32;
    target.warp_matrix = MatrixFamily::wmma;
  } else {
    return std::nullopt;
  }
  return target;
}

Target wave64_target() {
  return {.name = "wave64", .lanes = 64, .shared_bytes = 64 * kibibyte, .warp_matrix = MatrixFamily::mfma};
}

}  // namespace safetile::detail::gpu
