#pragma once

#include <safetile/compile.hpp>

#include <string>

#include "backends/gpu/launch_plan.hpp"

namespace safetile::detail::gpu {

/// What a vendor's compiler makes of a kernel. Of the artifacts, a launch needs only the bytes.
struct Binary {
  std::string entry;
  LaunchPlan plan;
  Artifacts artifacts;
};

}  // namespace safetile::detail::gpu
