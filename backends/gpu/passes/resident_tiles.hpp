// Finds the tiles that live in shared memory: those that an `insert` makes, and what loops and branches carry of them.
// The versions of one variable share a buffer and are updated in place, unless one is needed after the next is made.
#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace safetile::detail::gpu {

class ResidentTiles {
 public:
  explicit ResidentTiles(const ir::Function& function);

  bool holds(ir::Value value) const { return buffer_of(value) != ir::no_value; }
  /// One of the values that live in the same buffer, which names it; no_value for a tile in registers.
  ir::Value buffer_of(ir::Value value) const { return buffers_[value]; }
  bool share_buffer(ir::Value a, ir::Value b) const { return holds(a) && buffers_[a] == buffers_[b]; }

 private:
  ir::Values buffers_;
};

}  // namespace safetile::detail::gpu
