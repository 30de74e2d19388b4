// Decides which steps of a pipeline become one launch, and writes their kernels. It needs no device and no memory.
#pragma once

#include <safetile/fusion_report.hpp>

#include <optional>
#include <string>
#include <vector>

#include "fusion/cost.hpp"

namespace safetile::detail::fusion {

struct Pipeline {
  struct Step {
    /// Nothing for a step that cannot be fused, for which `why_not` has the reason.
    std::optional<Stage> stage{};
    std::string why_not{};
    std::vector<View> tensors{};  ///< What such a step may read and write.
    bool reaches_anything = false;
    bool has_side_effects = false;  ///< Such steps keep their order.
    int queue = 0;                  ///< Equal for steps on one device and stream.
    Machine machine{};
  };

  std::vector<Step> steps;
  /// By storage: nothing needs its contents after the pipeline.
  std::vector<bool> is_scratch;
  FuseOptions options;
  /// Lists of steps whose fused kernel has failed to compile, with the error.
  std::vector<std::pair<std::vector<int>, std::string>> failures{};
};

struct Plan {
  struct Launch {
    std::vector<int> steps;
    /// Nothing for a step that runs as it was.
    std::optional<Stage> stage{};
    std::vector<Touch> touches{};
  };

  std::vector<Launch> launches;
  std::vector<FusionReport::Declined> declined;
};

Plan make_plan(const Pipeline& pipeline);

}  // namespace safetile::detail::fusion
