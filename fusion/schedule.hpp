// The launches of a pipeline while it is being fused, and what their order must keep.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fusion/rules.hpp"

namespace safetile::detail::fusion {

struct Unit {
  std::vector<int> steps;
  /// Null for a step that cannot be fused.
  std::shared_ptr<const DescribedStage> kernel{};
  std::vector<Touch> touches{};
  bool reaches_anything = false;
  bool has_side_effects = false;
  double cycles = 0;

  bool reads(const View& view) const;
  bool writes(const View& view) const;
  bool overwrites(const View& view) const;
  /// Whether it reads anything that `earlier` writes.
  bool consumes(const Unit& earlier) const;
  bool conflicts_with(const Unit& other) const;
};

using Schedule = std::vector<std::shared_ptr<const Unit>>;

double cycles_of(const Schedule& schedule);

/// Whether what a view holds is read by some of `later`, or outlasts them.
bool is_needed(const View& view, std::span<const std::shared_ptr<const Unit>> later,
               const std::vector<bool>& is_scratch);

/// The other units, around the place where two could run back to back.
struct Gap {
  Schedule before;
  Schedule after;

  /// Throws Refusal if something must run between the two.
  Gap(const Schedule& schedule, std::size_t first, std::size_t second);
  Schedule filled_with(std::shared_ptr<const Unit> unit) const;
};

}  // namespace safetile::detail::fusion
