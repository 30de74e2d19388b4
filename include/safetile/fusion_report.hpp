#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace safetile {

struct FuseOptions {
  /// Lets chained reductions, as in attention, log-sum-exp and variance, run in one pass. That changes their rounding.
  bool online_reductions = false;
  /// Fuses whatever is safe to fuse, even where it is estimated to be slower.
  bool ignore_costs = false;

  friend bool operator==(const FuseOptions&, const FuseOptions&) = default;
};

/// What st::fuse makes of a pipeline. Its steps are numbered from 0, in the order in which they were written.
struct FusionReport {
  /// Where several apply, the first of them is given.
  enum class Reason : std::uint8_t {
    race,      ///< One launch would write what another of its programs uses.
    effect,    ///< An atomic, check or print would be repeated or dropped.
    rounding,  ///< It needs FuseOptions::online_reductions.
    cost,      ///< It would be slower, or too large.
    order,     ///< Another step must run between them, or they are on different streams.
    form,      ///< A step is no plain launch, or neither kernel can take the other's tiles.
  };
  /// Two launches that stay apart, though one reads what the other writes. Each is named by its last step.
  struct Declined {
    int producer = 0;
    int consumer = 0;
    Reason reason = Reason::form;
    std::string why;
  };

  /// The name of each step.
  std::vector<std::string> steps;
  /// What runs, in order: for each launch or other step, the steps that it stands for.
  std::vector<std::vector<int>> launches;
  std::vector<Declined> declined;
  /// The temporaries that need no memory.
  int temporaries_removed = 0;

  /// All of it, for people.
  std::string text() const;
};

}  // namespace safetile
