#include "ir/passes/bind_partitions.hpp"

#include <safetile/detail/layout.hpp>
#include <safetile/element.hpp>

#include <map>
#include <set>

#include "ir/placement.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

// One axis of the tile that a program owns: element i, for 0 <= i < tile, is at origin + i * step if that is below
// extent. Under `at` these count the entries of the list of indices, which a last step looks up.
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
    builder_.open();
    places_ = read_places(builder_);
    rewrite(builder_, [this](Op& op) { return bind(op); });
    function_.body.ops.splice(function_.body.ops.begin(), builder_.close().ops);
  }

 private:
  Value grid_query(Opcode code, int axis) {
    if (axis < specialization_.grid_rank) return builder_.query(code, -1, axis);
    return builder_.index(code == Opcode::program_id ? 0 : 1);
  }

  const Placement& placement(int parameter) const { return function_.parameters[parameter].placement; }

  const ArgumentFacts& facts(int parameter) const { return specialization_.arguments[parameter]; }

  bool is_cut(int parameter, int axis) const {
    const PartitionMap& map = facts(parameter).partition;
    return map.grid_axis[axis] >= 0 && (function_.parameters[parameter].extents[axis] != dyn || map.is_chunked(axis));
  }

  OwnedAxis cut_into_tiles(int parameter, int axis, Value extent) {
    const PartitionMap& map = facts(parameter).partition;
    const int tile_extent = function_.parameters[parameter].extents[axis];
    const Value zero = builder_.index(0);
    const Value one = builder_.index(1);
    if (!is_cut(parameter, axis))
      return {zero, zero, one, tile_extent == dyn ? extent : builder_.index(tile_extent), extent, false};
    const Value index = grid_query(Opcode::program_id, map.grid_axis[axis]);
    if (map.is_chunked(axis)) {
      const Value length = builder_.query(Opcode::argument, parameter, -1);
      // The launch has checked this bound, which only tells later passes the range.
      const Value limit = builder_.index(specialization_.narrow ? narrow_limit : max_extent);
      const Value origin = builder_.clamp(builder_.mul(index, length), zero, limit);
      return {index, origin, one, length, extent, false};
    }
    const Value tile = builder_.index(tile_extent);
    if ((map.cyclic_axes >> axis & 1) == 0) return {index, builder_.mul(index, tile), one, tile, extent, false};
    return {index, index, grid_query(Opcode::grid_extent, map.grid_axis[axis]), tile, extent, true};
  }

  // Programs that differ only along grid axes that do not cut a Mut would have the same tile, so the first alone does.
  Value is_first_with_tile(int parameter) {
    unsigned cutting = 0;
    for (int axis = 0; axis < function_.parameters[parameter].rank; ++axis) {
      if (is_cut(parameter, axis)) cutting |= 1U << facts(parameter).partition.grid_axis[axis];
    }
    Value first = builder_.boolean(true);
    for (int axis = 0; axis < specialization_.grid_rank; ++axis) {
      if ((cutting >> axis & 1) != 0) continue;
      const Value is_zero = builder_.apply(Opcode::eq, {grid_query(Opcode::program_id, axis), builder_.index(0)});
      first = builder_.both(first, is_zero);
    }
    return first;
  }

  // For a program that owns nothing, an axis ends where it starts.
  OwnedAxis unplaced(int parameter, int axis) {
    OwnedAxis cut = cut_into_tiles(parameter, axis, builder_.query(Opcode::extent, parameter, axis));
    if (!facts(parameter).has_spare_programs) return cut;
    cut.extent = builder_.max(cut.extent, cut.origin);
    if (axis == 0) cut.extent = builder_.select(is_first_with_tile(parameter), cut.extent, cut.origin);
    return cut;
  }

  OwnedAxis owned(int parameter, int axis) {
    if (placement(parameter).axis != axis) return unplaced(parameter, axis);
    const Place& found = places_.at(parameter);
    if (placement(parameter).kind == PlacementKind::segments)
      return {found.segment, found.begin, builder_.index(1), found.extent, found.end, false};
    if (placement(parameter).kind == PlacementKind::segment_tiles) {
      const Value tile = builder_.index(function_.parameters[parameter].extents[axis]);
      // The maximum only tells prove_bounds that the index is never negative.
      const Value before = builder_.max(builder_.sub(found.origin, found.begin), builder_.index(0));
      return {builder_.div(before, tile), found.origin, builder_.index(1), tile, found.end, false};
    }
    OwnedAxis moved = cut_into_tiles(parameter, axis, found.extent);
    moved.origin = builder_.add(moved.origin, found.begin);
    moved.extent = found.end;
    return moved;
  }

  Value place(const OwnedAxis& axis, Value local) { return builder_.add(axis.origin, builder_.mul(local, axis.step)); }

  Value query(const Op& op) {
    const int parameter = op.attributes.parameter;
    // load_like follows these, and the tensor that it reads is as long as the window.
    const bool in_window =
        placement(parameter).kind == PlacementKind::window && placement(parameter).axis == op.attributes.axis;
    if (op.code == Opcode::owned_origin && in_window)
      return cut_into_tiles(parameter, op.attributes.axis, places_.at(parameter).extent).origin;
    const OwnedAxis axis = owned(parameter, op.attributes.axis);
    if (op.code == Opcode::owned_index) return axis.index;
    if (op.code == Opcode::owned_origin) return axis.origin;
    if (op.code == Opcode::owned_step) return axis.step;
    const Value remaining = builder_.sub(axis.extent, axis.origin);
    const Value count = builder_.min(axis.tile, axis.cyclic ? builder_.ceil_div(remaining, axis.step) : remaining);
    whole_tiles_.emplace(count, parameter, op.attributes.axis);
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

  Value is_row(int parameter, Value row) {
    return builder_.within(row, builder_.index(0), builder_.query(Opcode::extent, parameter, 0));
  }

  // A tile of one row stays a block, and any other becomes a gather or scatter.
  void look_up_block_rows(Op& op) {
    const int parameter = op.attributes.parameter;
    BlockAccess block = BlockAccess::of(op);
    const Shape shape = accessed_shape(function_, op);
    const Value none = builder_.index(-1);
    const BlockAccess entries{{block.axes[0]}, none, builder_.broadcast(builder_.boolean(true), {shape[0]})};
    const Value rows = builder_.make({.code = Opcode::load,
                                      .operands = entries.operands(),
                                      .attributes = {.parameter = placement(parameter).table()}},
                                     {DType::i64, {shape[0]}});
    if (shape[0] == 1) {
      const Value extent = builder_.query(Opcode::extent, parameter, 0);
      block.axes[0] = {builder_.clamp(builder_.reshape(rows, {}), none, extent), builder_.index(1), builder_.index(0),
                       extent};
      op.operands = block.operands();
      return;
    }
    IndexedAccess indexed{.indices = {}, .data = block.data, .mask = block.mask};
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const AxisMap& map = block.axes[axis];
      Shape line(shape.size(), 1);
      line[axis] = shape[axis];
      const Value coordinates = axis == 0 ? builder_.reshape(rows, line)
                                          : builder_.add(builder_.mul(builder_.iota(line, axis), map.step), map.origin);
      const Value exists = axis == 0 ? is_row(parameter, coordinates) : builder_.within(coordinates, map.low, map.high);
      indexed.indices.push_back(builder_.broadcast(coordinates, shape));
      indexed.mask = builder_.both(indexed.mask, exists);
    }
    op.code = op.code == Opcode::load ? Opcode::gather : Opcode::scatter;
    op.operands = indexed.operands();
  }

  void look_up_indexed_rows(Op& op) {
    const int parameter = op.attributes.parameter;
    Value& mask = op.operands.back();
    const IndexedAccess entries{.indices = {op.operands[0]}, .data = builder_.index(-1), .mask = mask};
    op.operands[0] = builder_.make({.code = Opcode::gather,
                                    .operands = entries.operands(),
                                    .attributes = {.parameter = placement(parameter).table()}},
                                   builder_.type(op.operands[0]));
    mask = builder_.both(mask, is_row(parameter, op.operands[0]));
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
    // with_placements has answered these for any launch. Without one, the tensor is a single segment.
    if (op.code == Opcode::segment_index || op.code == Opcode::segment_begin) return Values{builder_.index(0)};
    if (op.code == Opcode::segment_end) return Values{builder_.query(Opcode::extent, parameter, 0)};
    if (parameter < 0 || function_.parameters[parameter].kind != ParameterKind::mut) return std::nullopt;
    const bool has_indices = placement(parameter).kind == PlacementKind::indices;
    if (info(op.code).form == Form::block_access) {
      bind_block_access(op);
      if (has_indices) look_up_block_rows(op);
    } else if (info(op.code).form == Form::indexed_access) {
      bind_indexed_access(op);
      if (has_indices) look_up_indexed_rows(op);
    }
    // With no axis to end early, it needs a mask.
    const bool is_access = info(op.code).form == Form::block_access || info(op.code).form == Form::indexed_access;
    if (is_access && function_.parameters[parameter].rank == 0 && facts(parameter).has_spare_programs)
      op.operands.back() = builder_.both(op.operands.back(), is_first_with_tile(parameter));
    return std::nullopt;
  }

  Function& function_;
  const Specialization& specialization_;
  Builder builder_;
  std::map<int, Place> places_;
  std::set<std::tuple<Value, int, int>> whole_tiles_;
};

}  // namespace

void bind_partitions(Function& function, const Specialization& specialization) {
  Binder(function, specialization).run();
}

}  // namespace safetile::detail::ir
