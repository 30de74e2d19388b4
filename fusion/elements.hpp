#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "fusion/formula.hpp"
#include "fusion/stage.hpp"

namespace safetile::detail::fusion {

/// Formulas for the elements of a kernel's tiles, by program ids and loop counters. Where a tile has none, as after a
/// sort, its methods throw Refusal.
class Elements {
 public:
  Elements(Formulas& formulas, const Stage& stage);

  /// The stage's function in the coordinates of its tensors. Values keep their numbers.
  const ir::Function& function() const { return function_; }
  const Exprs& programs() const { return programs_; }

  Expr at(ir::Value tile, const Exprs& position);
  /// New variables for the axes of a tile.
  Exprs lanes(const ir::Shape& shape);
  /// Which element of its tensor an access reaches.
  Exprs indices(const ir::Op& access, const Exprs& position);
  /// Whether it does reach it, given that it is inside the tensor.
  Expr reaches(const ir::Op& access, const Exprs& position);
  /// Says that a read may see what the kernel has stored.
  void distrust(const ir::Op& read) { distrusted_.insert(&read); }

 private:
  Expr compute(const ir::Op& op, ir::Value tile, const Exprs& position);
  Expr leaf(const ir::Op& op, const Exprs& position);
  Expr rearranged(const ir::Op& op, const Exprs& position);
  Expr read(const ir::Op& op, const Exprs& position);
  Expr folded(const ir::Op& op, Exprs position);
  Expr multiplied(const ir::Op& op, const Exprs& position);
  Expr accumulated(const ir::Op& loop, std::size_t result, const Exprs& position);
  Expr region_argument(ir::Value argument, const Exprs& position);
  Expr term_of(Expr next, Expr carried, Opcode& combiner);
  Expr reduce(Opcode code, Expr variable, Expr term);

  Formulas& formulas_;
  const Stage& stage_;
  ir::Function function_;
  std::vector<const ir::Op*> definitions_;
  std::map<ir::Value, const ir::Op*> loops_;  // By the arguments of their regions.
  Exprs programs_;
  std::set<const ir::Op*> distrusted_;
  std::map<std::pair<ir::Value, Exprs>, Expr> known_;
  int depth_ = 0;
};

}  // namespace safetile::detail::fusion
