// Reads from a stage's tile IR which elements it touches and, if it can, a formula for each tensor that it writes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "fusion/formula.hpp"
#include "fusion/refusal.hpp"
#include "fusion/stage.hpp"

namespace safetile::detail::fusion {

/// A memory operation. What is null could not be worked out.
struct Site {
  Opcode code = Opcode::load;
  int parameter = -1;
  ir::Shape shape{};
  int block = 0;  ///< A number for its region; 0 at the top.
  /// For a read: nothing that the stage stores can have reached its elements yet.
  bool sees_initial = true;
  /// Of a block access with steps of 1: where it starts in the tensor, by program ids and loop counters.
  std::optional<Exprs> origin{};
  /// Each element of the tile exists and is not masked.
  bool is_whole = false;
  /// Over all programs and turns, it reaches each element of the tensor once.
  bool covers = false;
};

struct Output {
  View view;
  Expr value;  ///< By the view's coordinates. Its loads see memory as it was before the stage.
};

/// What a stage does to one of its tensors.
struct Touch {
  View view;
  bool reads = true;
  bool writes = true;
  bool covers = false;  ///< It writes every element.
};

struct Description {
  std::vector<Site> sites{};                  ///< In the order of ir::walk.
  std::vector<Touch> touches{};               ///< By parameter; that of a Scalar does nothing.
  Exprs programs{};                           ///< The variable for each axis of the grid.
  std::map<ir::Value, std::int64_t> turns{};  ///< The most of each loop, by its counter, where that is known.
  bool may_fail = false;
  /// All that the stage does, unless there is an obstacle.
  std::vector<Output> outputs{};
  std::optional<Refusal> obstacle{};
};

Description describe(Formulas& formulas, const Stage& stage);

}  // namespace safetile::detail::fusion
