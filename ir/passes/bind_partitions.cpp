#include "ir/passes/bind_partitions.hpp"

#include <safetile/element.hpp>

#include <set>

#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

// One axis of the tile that a program owns: element i, for 0 <= i < tile, is at origin + i * step if that is below
// extent.
struct OwnedAxis {
  Value index;
  Value origin;
  Value step;
  Value tile;
  Value extent;
  bool cyclic;
};

class Binder {
 public:
  Binder(Function& function, const Specialization& specialization)
      : function_(function), specialization_(specialization), builder_(function) {}

  void run() {
    rewrite(builder_, [this](Op& op) { return bind(op); });
  }

 private:
  Value grid_query(Opcode code, int axis) {
    if (axis < specialization_.grid_rank) return builder_.query(code, -1, axis);
    return builder_.index(code == Opcode::program_id ? 0 : 1);
  }

  OwnedAxis owned(int parameter, int axis) {
    const PartitionMap& map = specialization_.arguments[parameter].partition;
    const int tile_extent = function_.parameters[parameter].extents[axis];
    const Value extent = builder_.query(Opcode::extent, parameter, axis);
    const Value one = builder_.index(1);
    if (tile_extent == dyn) return {builder_.index(0), builder_.index(0), one, extent, extent, false};
    const Value index = grid_query(Opcode::program_id, map.grid_axis[axis]);
    const Value tile = builder_.index(tile_extent);
    if ((map.cyclic_axes >> axis & 1) == 0) return {index, builder_.mul(index, tile), one, tile, extent, false};
    return {index, index, grid_query(Opcode::grid_extent, map.grid_axis[axis]), tile, extent, true};
  }

  Value place(const OwnedAxis& axis, Value local) { return builder_.add(axis.origin, builder_.mul(local, axis.step)); }

  Value query(const Op& op) {
    const OwnedAxis axis = owned(op.attributes.parameter, op.attributes.axis);
    if (op.code == Opcode::owned_index) return axis.index;
    if (op.code == Opcode::owned_origin) return axis.origin;
    if (op.code == Opcode::owned_step) return axis.step;
    const Value remaining = builder_.sub(axis.extent, axis.origin);
    const Value count = builder_.min(axis.tile, axis.cyclic ? builder_.ceil_div(remaining, axis.step) : remaining);
    whole_tiles_.emplace(count, op.attributes.parameter, op.attributes.axis);
    return count;
  }

  void bind_block_access(Op& op) {
    BlockAccess access = BlockAccess::of(op);
    const Shape shape = accessed_shape(function_, op);
    for (int i = 0; i < std::ssize(access.axes); ++i) {
      const OwnedAxis axis = owned(op.attributes.parameter, i);
      AxisMap& map = access.axes[i];
      // A product that wrapped could land on the elements of another program.
      if (axis.cyclic) map.origin = builder_.clamp(map.origin, builder_.index(-shape[i]), axis.tile);
      const bool whole = whole_tiles_.contains({map.high, op.attributes.parameter, i});
      const Value high = whole ? axis.tile : builder_.min(map.high, axis.tile);
      map = {.origin = place(axis, map.origin),
             .step = axis.step,
             .low = place(axis, builder_.max(map.low, builder_.index(0))),
             .high = builder_.min(place(axis, high), axis.extent)};
    }
    op.operands = access.operands();
  }

  // The tracer's mask keeps each index below owned_extent.
  void bind_indexed_access(Op& op) {
    for (int i = 0; i < function_.parameters[op.attributes.parameter].rank; ++i) {
      op.operands[i] = place(owned(op.attributes.parameter, i), op.operands[i]);
    }
  }

  void bind_print(Op& op) {
    const Shape shape = builder_.shape(op.operands.back());
    std::string position;
    for (int axis = 0; axis == 0 || axis < specialization_.grid_rank; ++axis) {
      position += axis == 0 ? "program (%lld" : ", %lld";
      op.operands.insert(op.operands.begin() + axis, builder_.broadcast(grid_query(Opcode::program_id, axis), shape));
    }
    op.attributes.text.insert(0, position + ')');
  }

  std::optional<Values> bind(Op& op) {
    if (op.code == Opcode::print) bind_print(op);
    if (op.code == Opcode::program_id) return Values{grid_query(op.code, op.attributes.axis)};
    if (op.code >= Opcode::owned_index && op.code <= Opcode::owned_step) return Values{query(op)};
    const int parameter = op.attributes.parameter;
    if (parameter >= 0 && function_.parameters[parameter].kind == ParameterKind::mut) {
      if (info(op.code).form == Form::block_access) bind_block_access(op);
      if (info(op.code).form == Form::indexed_access) bind_indexed_access(op);
    }
    return std::nullopt;
  }

  Function& function_;
  const Specialization& specialization_;
  Builder builder_;
  std::set<std::tuple<Value, int, int>> whole_tiles_;
};

}  // namespace

void bind_partitions(Function& function, const Specialization& specialization) {
  Binder(function, specialization).run();
}

}  // namespace safetile::detail::ir
