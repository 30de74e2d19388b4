// Evaluates integer expressions for all threads of a block at once. What is not known gets a hash in place of a value,
// so that two threads' unknowns can still be seen to be equal.
#pragma once

#include "translate/lift/ir/algebra.hpp"

namespace safetile::detail::port::lifter {

/// From the most certain to the least.
enum class Certainty {
  known,
  sampled,  ///< For the parameters that were tried.
  data,
  lost,
};

struct Cell {
  std::int64_t bits = 0;
  Certainty certainty = Certainty::known;

  bool has_value() const { return certainty <= Certainty::sampled; }
};

/// One for each lane, or one for all.
struct Cells {
  std::vector<Cell> cells;

  Cells(Cell cell = {}, std::size_t count = 1) : cells(count, cell) {}
  const Cell& operator[](std::size_t lane) const { return cells[cells.size() == 1 ? 0 : lane]; }
};

std::int64_t mixed(std::int64_t a, std::int64_t b);

/// `expr`'s own operation, on the values of its operands.
Cells evaluate(const Kernel& kernel, const Node& expr, const std::vector<Cells>& operands);

/// Evaluates what depends on nothing but the thread, and on the counters that are set.
class FixedLanes {
 public:
  FixedLanes(const Kernel& kernel, const Algebra& algebra) : kernel_(kernel), algebra_(algebra) {}

  std::optional<Cells> of(const Expr& expr);
  /// The values of a counted loop's counter, if there are few.
  std::optional<std::vector<std::int64_t>> turns(const Statement& loop);
  void set_counter(int variable, std::optional<std::int64_t> value);

 private:
  const Kernel& kernel_;
  const Algebra& algebra_;
  std::map<int, std::int64_t> counters_;
  std::map<int, std::optional<Cells>> variables_;
};

}  // namespace safetile::detail::port::lifter
