// What the shared GPU passes need to know of a chip.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

struct Target {
  std::string name;
  Architecture architecture = Architecture::nvidia;
  int lanes = 32;
  int shared_bytes = 0;  ///< The most that one block may use.
  MatrixFamily warp_matrix = MatrixFamily::mma_sync;
  bool fp8_matrix = false;         ///< Whether `warp_matrix` takes 8-bit floats.
  bool fp8_short_sums = false;     ///< Whether it then keeps only about 14 bits of a sum, as wgmma always does.
  bool paired_arithmetic = false;  ///< Whether it has Code::compute_pair.
  bool copy_async = false;
  bool load_matrix = false;
  bool store_matrix = false;
  /// TMA, mbarriers, clusters and wgmma: what the warp-specialised schedule needs.
  bool warpgroup_matrix = false;
  /// Nothing but another wgmma runs beside one. For a kernel whose overlap the vendor's compiler has refused.
  bool waits_for_products = false;
  bool dependent_launch = false;
  bool copy_direct = false;
  int chiplets = 1;  ///< Each has a cache of its own, and blocks go to them in turn.

  bool is_amd() const { return architecture != Architecture::nvidia; }
};

/// sm_80 to sm_121, such as "sm_90a".
std::optional<Target> nvidia_target(std::string_view name);
/// gfx90a, gfx942, gfx950 or gfx1100.
std::optional<Target> amd_target(std::string_view name);
/// A chip with 64 lanes and MFMA instructions but nothing else of AMD's, which only the simulator runs.
Target wave64_target();

}  // namespace safetile::detail::gpu
