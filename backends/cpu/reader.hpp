// Gives the elements of tiles at a position: from scratch memory if they are stored, else by computing them there.
#pragma once

#include <compare>
#include <map>
#include <utility>

#include "backends/cpu/frame.hpp"

namespace safetile::detail::cpu {

/// `lanes` neighbours along `axis` of a tile, the first at coordinates `at`. With one lane the axis is -1.
struct Position {
  PerAxis at{};
  int axis = -1;
  int lanes = 1;

  friend auto operator<=>(const Position&, const Position&) = default;
};

/// Where the lanes of a memory operation lie, as Code::load takes them, and which of them take part.
struct Target {
  Reg pointer;
  Reg mask;
};

/// Whether block accesses test their bounds, or the tiles are known to lie inside.
enum class Bounds : bool { inside, ragged };

/// It remembers what it has emitted, so it lives for one loop body.
class Reader {
 public:
  Reader(const Frame& frame, Bounds bounds) : frame_(frame), code_(frame.code), bounds_(bounds) {}

  /// A scalar if the lanes are sure to be equal.
  Reg read(ir::Value value, const Position& position);
  /// Applies an operation that could be fused, even if its result is stored.
  Reg compute(const ir::Op& op, const Position& position);
  /// For any memory operation.
  Target target(const ir::Op& op, const Position& position);

 private:
  Reg compute_leaf(const ir::Op& op, const Position& position);
  Reg compute_elementwise(const ir::Op& op, const Position& position);
  Reg compute_rearranged(const ir::Op& op, const Position& position);
  Target block_target(const ir::Op& op, const Position& position);
  Target indexed_target(const ir::Op& op, const Position& position);
  Reg is_inside(const ir::Op& op, int axis, const Position& position);

  const Frame& frame_;
  Code& code_;
  Bounds bounds_;
  std::map<std::pair<ir::Value, Position>, Reg> known_;
  std::map<Reg, Reg> ramps_;  // The first lane of each vector of consecutive indices.
};

/// Where a position lies in a row-major tile that starts at `base`.
Reg address_in_tile(Code& code, Reg base, const ir::Type& type, const Position& position);
/// Whether the whole tile of a block access lies within its bounds.
Reg is_wholly_inside(const Frame& frame, const ir::Op& access);

}  // namespace safetile::detail::cpu
