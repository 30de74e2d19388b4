#include "backends/gpu/lanes/optimize_lanes.hpp"

#include "backends/gpu/lanes/hoist_checks.hpp"
#include "backends/gpu/lanes/mask_lookups.hpp"
#include "backends/gpu/lanes/merge_conditions.hpp"
#include "backends/gpu/lanes/unroll_loops.hpp"
#include "ir/lane_profile.hpp"
#include "ir/passes/prove_bounds.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::gpu {

void optimize_lanes(ir::Function& function, const ir::Specialization& specialization) {
  if (!ir::LaneProfile(function).lanes(specialization.options.warps)) return;
  const auto tidy = [&](const char* pass) {
    ir::simplify(function);
    ir::prove_bounds(function, specialization);
    ir::simplify(function);
    ir::verify(function, pass);
  };
  unroll_loops(function);
  tidy("unroll_loops");
  mask_lookups(function, specialization);
  tidy("mask_lookups");
  merge_conditions(function, specialization);
  tidy("merge_conditions");
  hoist_checks(function, specialization);
  tidy("hoist_checks");
}

}  // namespace safetile::detail::gpu
