// What every part of the lowering knows about the program that it is emitting.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/code.hpp"
#include "backends/cpu/fusion.hpp"
#include "backends/cpu/orientation.hpp"
#include "backends/cpu/scratch.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::cpu {

using PerAxis = std::array<Reg, max_rank>;

/// An ir::Argument in registers.
struct ArgumentRegs {
  Reg data = nullptr;
  PerAxis extents{};
  PerAxis strides{};
  Reg scalar = nullptr;
};

struct Frame {
  Frame(const ir::Function& function, const ir::Specialization& specialization, Code& code)
      : function(function),
        specialization(specialization),
        code(code),
        definitions(ir::find_definitions(function)),
        fusion(plan_fusion(function, specialization)),
        places(plan_scratch(function, fusion)),
        fastest_axes(find_fastest_axes(function, specialization, fusion)),
        scalars(function.types.size()) {}

  DType dtype(ir::Value value) const { return function.type(value).dtype; }
  const ir::Shape& shape(ir::Value value) const { return function.type(value).shape; }
  /// The operation to compute a tile from where it is used; null for a scalar or a stored tile.
  const ir::Op* fused(ir::Value value) const {
    return shape(value).empty() || fusion.is_stored[value] ? nullptr : definitions[value];
  }
  /// The axis along which a tile is cheapest to read, or -1 if there is no such axis.
  int fastest_axis(ir::Value tile) const {
    return fused(tile) == nullptr ? last_long_axis(shape(tile)) : fastest_axes[tile];
  }
  int unit_axis(const ir::Op& access) const { return specialization.arguments[access.attributes.parameter].unit_axis; }
  Reg in_scratch(std::int64_t offset) const { return code.offset(DType::u8, scratch, code.index(offset)); }
  /// The first element of a stored tile.
  Reg home(ir::Value value) const { return in_scratch(places.tiles.at(value)); }

  const ir::Function& function;
  const ir::Specialization& specialization;
  Code& code;
  const std::vector<const ir::Op*> definitions;
  const Fusion fusion;
  const ScratchPlan places;
  const std::vector<int> fastest_axes;

  Regs scalars;  ///< By value.
  std::vector<ArgumentRegs> arguments;
  PerAxis grid{};
  PerAxis program{};
  Reg scratch = nullptr;
};

}  // namespace safetile::detail::cpu
