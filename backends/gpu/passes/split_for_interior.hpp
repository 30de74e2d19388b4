// Finds the regions that can be emitted twice, for interior tiles and for the rest, behind one test. Each copy is then
// straight code, which the vendor's compiler schedules in fewer registers than a branch around every access.
#pragma once

#include <vector>

#include "backends/gpu/passes/choose_schedule.hpp"

namespace safetile::detail::gpu {

struct InteriorSplit {
  /// The scalars that the bounds are made of; or, in a region that does not qualify, every operation.
  std::vector<const Op*> before;
  std::vector<const Op*> rest;
};

InteriorSplit split_for_interior(const Analysis& analysis, const ScheduleChoice& choice, const ir::Block& block);

}  // namespace safetile::detail::gpu
