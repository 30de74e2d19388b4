// Decides which tiles are kept in memory. Every other tile is computed, a vector at a time, in the loops that use it.
#pragma once

#include <map>
#include <vector>

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::cpu {

/// Numbers the steps of a program in order: each operation, and after a region one step for each value that it yields.
class Timeline {
 public:
  explicit Timeline(const ir::Function& function);

  int time(const ir::Op& op) const { return times_.at(&op); }
  /// The step of a region's first yield. One more step follows its last.
  int yield_time(const ir::Block& block) const { return yield_times_.at(&block); }
  /// Until when something made at `made` must last for a use at `used`: the end of any loop entered in between.
  int horizon(int made, int used) const;

 private:
  void number(const ir::Block& block);

  std::map<const ir::Op*, int> times_;
  std::map<const ir::Block*, int> yield_times_;
  std::vector<std::pair<int, int>> loops_;  // First and last steps, inner loops before the loops around them.
  int now_ = 0;
};

/// The steps whose loops need a tile. A step is "in place" (true) if it reads only the element that it is writing.
using Reads = std::map<int, bool>;

struct Fusion {
  Timeline timeline;
  std::vector<bool> is_stored;  ///< By value.
  std::vector<Reads> reads;     ///< By value.
};

Fusion plan_fusion(const ir::Function& function, const ir::Specialization& specialization);

/// Whether a reshape does no more than add and drop axes of extent 1.
bool keeps_axes(const ir::Shape& from, const ir::Shape& to);

}  // namespace safetile::detail::cpu
