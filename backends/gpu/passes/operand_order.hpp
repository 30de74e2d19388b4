// The order in which a product's operands lie in shared memory, and the instructions that it leaves open.
//
// Matrix instructions transpose only 16-bit elements. For the other types a load keeps the order of its tensor, so that
// it can still be staged, and lanes read across it if need be: either operand of mma.sync, but only the A of wgmma.
// A computed tile is written with K innermost.
#pragma once

#include <optional>

#include "backends/gpu/layout/shared_layout.hpp"
#include "backends/gpu/passes/analysis.hpp"

namespace safetile::detail::gpu {

/// The registers that a thread may spend on an A; about half as many beside a larger sum.
inline constexpr int most_operand_registers = 64;

/// The load that an operand shows, or is computed from element by element.
struct OperandOrigin {
  const Op* load = nullptr;  ///< Null if there is none, or if the operand's order does not matter.
  bool is_computed = false;
  bool lies_across = false;  ///< Its unit stride is not along K.
};

OperandOrigin find_origin(const Analysis& analysis, const Op& product, int operand);
/// Whether the threads that share a wgmma's sum have room for all of its A beside it.
bool has_registers_for_a(const Analysis& analysis, const Shape& sum, int depth_bytes);

/// Whether a tile is a product's sum, or is computed from one element by element.
bool comes_from_sum(const Analysis& analysis, Value tile);

/// The wgmma for a product, if one fits its shapes and can read both operands. With `a_transposed`, its A must come
/// through registers.
std::optional<MatrixInstruction> wgmma_for(const Analysis& analysis, const Op& product);
/// The instruction of one warp for a product, if the target has one.
std::optional<MatrixInstruction> warp_mma_for(const Analysis& analysis, const Op& product);

/// The layout of a tile that products read, perhaps through views. `usual_axis` is innermost where they do not mind.
/// With `by_warps_alone`, neither wgmma nor the copy engine touches it.
SharedLayout operand_shared_layout(const Analysis& analysis, Value source, int usual_axis, bool by_warps_alone);

}  // namespace safetile::detail::gpu
