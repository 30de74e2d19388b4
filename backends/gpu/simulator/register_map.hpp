// Where a simulated warp keeps each register. An unrolled tile program has tens of thousands, few of them live at once,
// so values share rows; a row has one element for each lane.
#pragma once

#include <vector>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu::simulator {

struct RegisterMap {
  /// For each register, its row in `constants` or in a warp's own file.
  std::vector<int> rows;
  std::vector<Bits> constants;
  /// The registers that have a row to themselves, and start poisoned.
  Regs lasting;
  int row_count = 0;
  bool has_warpgroup_mma = false;
};

/// Fails if a value is written twice, or read where it is not defined.
RegisterMap map_registers(const Program& program);

}  // namespace safetile::detail::gpu::simulator
