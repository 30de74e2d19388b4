// The plans of recent pipelines, so that one that is built again costs no planning and no compiling.
#pragma once

#include "jit/fusion/outline.hpp"

namespace safetile::detail {

struct FusedPlan {
  fusion::Plan plan;
  /// By launch; null for a step that runs as it was.
  std::vector<std::shared_ptr<KernelState>> kernels;
  /// The storages that no launch uses any more, and those among them that were to be written whole.
  std::vector<int> unused;
  std::vector<int> lost;
  decltype(fusion::Pipeline::failures) failures;
  std::vector<std::shared_ptr<KernelState>> originals;
};

std::shared_ptr<const FusedPlan> plan_for(const Outline& outline);
/// Replaces the plan by one without a launch that has failed to compile.
void plan_without(const Outline& outline, const FusedPlan& failed, std::size_t launch, const std::string& error);

}  // namespace safetile::detail
