// Names for the operands of memory operations.
//
// On a Mut, coordinates are relative to the owned tile until bind_partitions makes them the tensor's.
#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// Element i of a tile lies at coordinate origin + i * step, and exists if that is in [low, high). All i64 scalars.
struct AxisMap {
  Value origin = no_value;
  Value step = no_value;
  Value low = no_value;
  Value high = no_value;
};

/// A `load` or `store`. Its tile has the tensor's rank. [low, high) never reaches outside the tensor.
struct BlockAccess {
  std::vector<AxisMap> axes;
  Value data = no_value;  ///< The tile to store, or the scalar that a load gives for what is masked or does not exist.
  Value mask = no_value;  ///< A bool tile of the same shape.

  static BlockAccess of(const Op& op);
  Values operands() const;
};

/// A `gather`, `scatter` or `atomic`. It has no bounds of its own: the mask includes them.
struct IndexedAccess {
  Values indices;         ///< One i64 tile for each axis of the tensor, all of the mask's shape.
  Value data = no_value;  ///< The values to write, or the scalar that a gather gives where masked.
  Value mask = no_value;
  Value expected = no_value;  ///< For compare_exchange alone.

  static IndexedAccess of(const Op& op);
  Values operands() const;
};

/// The `bits` of a gather or scatter through a raw pointer that is not atomic.
inline constexpr Bits plain_access = 1;
/// Whether a memory operation may share its elements with atomic operations of other programs.
bool is_atomic_access(const Function& function, const Op& op);

/// The shape of the tile that a memory operation reads or writes.
const Shape& accessed_shape(const Function& function, const Op& op);

}  // namespace safetile::detail::ir
