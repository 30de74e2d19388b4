// Decides the layouts in which each tile is computed, and where it must move to another.
//
// Forward, each value gets the layout that it prefers: a product's fragments, a load's coalescing. Backward, each use
// asks for one. A value with no preference, such as a mask, is simply computed in every layout asked of it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "backends/gpu/layout/shared_layout.hpp"
#include "backends/gpu/passes/choose_schedule.hpp"

namespace safetile::detail::gpu {

struct Placement {
  std::vector<Layout> computed;   ///< Its operation runs once in each of these; never, for a staged load.
  std::vector<Layout> converted;  ///< Then it is copied to these.
  /// A product reads it from shared memory. For a view, that is the memory of its source.
  bool in_shared = false;
  std::optional<SharedLayout> shared;
};

struct LayoutPlan {
  std::vector<Placement> values;
  /// Where the operations that have no result of their operands' shape read them: stores, checks, folds, extracts.
  std::map<const Op*, Layout> inputs;
  /// For `insert`: where it reads its positions, values and mask.
  std::map<const Op*, Layout> updates;
};

LayoutPlan assign_layouts(const Analysis& analysis, const ScheduleChoice& choice);

/// The layout of `operand` from which an element-wise, rearranging or memory operation makes its tile in `layout`.
Layout source_layout(const Analysis& analysis, const Op& op, Value operand, const Layout& layout);

/// The boxes in which each warp could store its own part of a tile through the copy engine.
std::optional<Shape> warp_store_box(const Analysis& analysis, const ScheduleChoice& choice, const Op& store,
                                    const Layout& layout);

}  // namespace safetile::detail::gpu
