// Matrix instructions as data: which one a product can use, and the layouts that it asks for.
#pragma once

#include <optional>
#include <vector>

#include "backends/gpu/layout/layout.hpp"
#include "backends/gpu/target.hpp"

namespace safetile::detail::gpu {

inline constexpr int warpgroup_warps = 4;

/// How one warp holds an operand of one instruction.
struct Fragment {
  Bases lanes;
  std::vector<Point> elements;  ///< In the instruction's register order.
};

struct Fragments {
  Fragment a;    ///< Over [M, K].
  Fragment b;    ///< Over [K, N]; wgmma reads it from shared memory instead.
  Fragment sum;  ///< Over [M, N].
};

/// AMD's instructions are given B first and A second. That transposes their sums, so that a lane holds neighbours in a
/// row: stores are wide, and the sums of an MFMA lie as the next one needs its A.
Fragments fragments_of(const MatrixInstruction& instruction);
/// Whether the register at `point` of a sum is the first of one instruction.
bool starts_instruction(const MatrixInstruction& instruction, const Point& point);

/// The axis of operand 0 (A) or 1 (B) that is K.
constexpr int depth_axis(int operand) { return 1 - operand; }

/// The instruction of one warp for these operands, if the target has one: the deepest that divides `depth`, or else the
/// shallowest.
std::optional<MatrixInstruction> warp_instruction(const Target& target, DType operand, int depth = 0);
/// The wgmma for a product with this sum, if it has one. Its `n` is the smallest; the emitter widens it.
std::optional<MatrixInstruction> warpgroup_instruction(DType operand, const Shape& sum);
/// Whether a wgmma on these operands can have `n` columns.
bool has_warpgroup_width(DType operand, int n);

/// Spreads a product's sum over a block. With `whole_rows`, a warp holds entire rows as far as it can, so that row
/// reductions, and a next product that takes the sum as its A, stay in registers.
Layout sum_layout(const std::optional<MatrixInstruction>& instruction, const Shape& shape, BlockShape block,
                  bool whole_rows);

/// The layout in which a block reads an operand that lies across K in shared memory, to write it back along K.
Layout transposing_layout(const Shape& shape, int operand, int read_bytes, int written_bytes, BlockShape block);

/// The layout in which the warps of `sum` need operand 0 (A) or 1 (B).
Layout operand_layout(const std::optional<MatrixInstruction>& instruction, const Layout& sum, int operand,
                      const Shape& shape);

}  // namespace safetile::detail::gpu
