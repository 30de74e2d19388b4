// Small questions about the operations behind a value. Tiles of different ranks line up by NumPy's rule.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.hpp"

namespace safetile::detail::gpu {

class Expressions {
 public:
  /// It points into the function's operations, which must stay as they are.
  explicit Expressions(const ir::Function& function);

  /// The value before it was broadcast.
  ir::Value source(ir::Value value) const;
  /// The operation that defines that source; null for the argument of a region.
  const ir::Op* maker(ir::Value value) const { return definitions_[source(value)]; }
  const ir::Op* made_by(ir::Value value, Opcode code) const;
  std::optional<Bits> constant(ir::Value value) const;
  /// The sources of all the conditions that `&&` joins into a mask.
  ir::Values conjuncts(ir::Value mask) const;

 private:
  const ir::Function& function_;
  std::vector<const ir::Op*> definitions_;
};

}  // namespace safetile::detail::gpu
