#include "fusion/stage.hpp"

#include <safetile/element.hpp>

#include <algorithm>

#include "fusion/refusal.hpp"
#include "ir/passes/hoist_invariants.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::fusion {
namespace {

std::vector<bool> accessed_parameters(const Stage& stage) {
  std::vector<bool> accessed(stage.operands.size());
  ir::walk(stage.function.body, [&](const ir::Op& op) {
    if (is_access(op) || op.code == Opcode::argument) accessed[op.attributes.parameter] = true;
  });
  return accessed;
}

/// An equal extent of a tensor that stays lets the same kernel serve other shapes.
ir::Value extent_from(ir::Builder& builder, const Stage& stage, const std::vector<bool>& stays, std::int64_t extent) {
  for (int i = 0; i < stage.parameter_count(); ++i) {
    const Integers shape = stage.view(i).layout.shape();
    const auto axis = std::ranges::find(shape, extent);
    if (stays[i] && axis != shape.end())
      return builder.query(Opcode::extent, i, static_cast<int>(axis - shape.begin()));
  }
  return builder.index(extent);
}

/// What a kernel asks about a parameter that it is to lose; a Mut among those is cut into plain blocks.
ir::Value answer(ir::Builder& builder, const Stage& stage, const std::vector<bool>& stays, const ir::Op& query) {
  const int parameter = query.attributes.parameter;
  const int axis = query.attributes.axis;
  const ir::Value extent = extent_from(builder, stage, stays, stage.view(parameter).layout.extents[axis]);
  if (query.code == Opcode::extent) return extent;
  if (query.code == Opcode::owned_step) return builder.index(1);
  const int tile = stage.parameter(parameter).extents[axis];
  if (tile == dyn) return query.code == Opcode::owned_extent ? extent : builder.index(0);
  const int grid_axis = stage.operands[parameter].partition.grid_axis[axis];
  const ir::Value index = grid_axis < 0 ? builder.index(0) : builder.query(Opcode::program_id, -1, grid_axis);
  if (query.code == Opcode::owned_index) return index;
  const ir::Value length = builder.index(tile);
  const ir::Value origin = builder.mul(index, length);
  return query.code == Opcode::owned_origin ? origin : builder.min(length, builder.sub(extent, origin));
}

void keep_only(Stage& stage, const std::vector<bool>& stays) {
  ir::Builder builder(stage.function);
  ir::rewrite(builder, [&](ir::Op& op) -> std::optional<ir::Values> {
    if (op.attributes.parameter < 0 || stays[op.attributes.parameter]) return std::nullopt;
    return op.results.empty() ? ir::Values{} : ir::Values{answer(builder, stage, stays, op)};
  });
  ir::walk(stage.function.body, [&](ir::Op& op) {
    int& parameter = op.attributes.parameter;
    if (parameter >= 0) parameter = static_cast<int>(std::count(stays.begin(), stays.begin() + parameter, true));
  });
  for (int i = stage.parameter_count() - 1; i >= 0; --i) {
    if (stays[i]) continue;
    stage.function.parameters.erase(stage.function.parameters.begin() + i);
    stage.operands.erase(stage.operands.begin() + i);
  }
}

void refuse_conflicts(const Stage& stage) {
  for (int i = 0; i < stage.parameter_count(); ++i) {
    for (int other = 0; other < stage.parameter_count() && stage.is_written(i); ++other) {
      if (other == i ? stage.view(i).footprint().overlaps_itself() : stage.view(i).overlaps(stage.view(other)))
        throw Refusal{Reason::race, "in one launch, a program would write elements that another uses"};
    }
  }
}

}  // namespace

bool Stage::has_spare_programs(int mut) const {
  ir::Grid tiles = ir::single_program;
  const Operand& operand = operands[mut];
  for (int axis = 0; axis < parameter(mut).rank; ++axis) {
    const std::int64_t length = operand.partition.is_chunked(axis) ? static_cast<std::int64_t>(operand.chunk_length)
                                                                   : parameter(mut).extents[axis];
    if (length != dyn && operand.partition.grid_axis[axis] >= 0)
      tiles[operand.partition.grid_axis[axis]] = (operand.view.layout.extents[axis] + length - 1) / length;
  }
  return tiles != tiling.grid;
}

int Stage::add(const Parameter& added, const Operand& operand) {
  for (int i = 0; i < parameter_count(); ++i) {
    if (!is_written(i) && parameter(i) == added && operands[i] == operand) return i;
  }
  function.parameters.push_back(added);
  operands.push_back(operand);
  return parameter_count() - 1;
}

int Stage::add_reference(const View& view) {
  Parameter reference{.kind = ParameterKind::ref, .dtype = view.dtype, .rank = view.layout.rank};
  std::fill_n(reference.extents.begin(), reference.rank, dyn);
  return add(reference, {.view = view});
}

int Stage::add_twin(int mut, const View& view) {
  Parameter twin = parameter(mut);
  Operand operand = operands[mut];
  twin.dtype = view.dtype;
  operand.view = view;
  return add(twin, operand);
}

ir::BlockAccess own_tile(ir::Builder& builder, int mut, const ir::Shape& shape) {
  ir::BlockAccess access{.axes = {}, .mask = builder.broadcast(builder.boolean(true), shape)};
  const ir::Value zero = builder.index(0);
  const ir::Value one = builder.index(1);
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    access.axes.push_back({zero, one, zero, builder.query(Opcode::owned_extent, mut, axis)});
  return access;
}

ir::Value load_from(ir::Builder& builder, int parameter, ir::BlockAccess access) {
  const DType dtype = builder.function().parameters[parameter].dtype;
  if (access.data == ir::no_value) access.data = builder.constant(dtype, 0);
  return builder.make({.code = Opcode::load, .operands = access.operands(), .attributes = {.parameter = parameter}},
                      {dtype, builder.shape(access.mask)});
}

void store_to(ir::Builder& builder, int mut, ir::BlockAccess access, ir::Value data) {
  access.data = data;
  builder.append({.code = Opcode::store, .operands = access.operands(), .attributes = {.parameter = mut}});
}

ir::Value as_stored(ir::Builder& builder, ir::Value value) {
  if (!ir::accepts(ir::Domain::real, builder.dtype(value))) return value;
  const ir::Op* last = builder.definition(value);
  while (last != nullptr && ir::info(last->code).form == ir::Form::rearrange)
    last = builder.definition(last->operands[0]);
  const bool is_rounded =
      last != nullptr && (last->code == Opcode::add || last->code == Opcode::sub || last->code == Opcode::fma ||
                          last->code == Opcode::cast || last->code == Opcode::settle || last->code == Opcode::load);
  return is_rounded ? value : builder.apply(Opcode::settle, {value});
}

void drop_output(Stage& stage, int mut) {
  const Operand& operand = stage.operands[mut];
  int twin = -1;
  for (int i = 0; i < stage.parameter_count(); ++i) {
    const Operand& other = stage.operands[i];
    if (i != mut && stage.is_mut(i) && stage.parameter(i).extents == stage.parameter(mut).extents &&
        other.view.layout.extents == operand.view.layout.extents && other.partition == operand.partition &&
        other.chunk_length == operand.chunk_length)
      twin = i;
  }
  const bool is_plain =
      operand.partition.cyclic_axes == 0 && operand.partition.chunked_axes == 0 && !stage.has_spare_programs(mut);
  if (twin < 0 && !is_plain) return;
  ir::walk(stage.function.body, [&](ir::Op& op) {
    if (twin >= 0 && op.attributes.parameter == mut && !is_access(op)) op.attributes.parameter = twin;
  });
  std::vector<bool> stays(stage.operands.size(), true);
  stays[mut] = false;
  keep_only(stage, stays);
}

void finish(Stage& stage) {
  ir::simplify(stage.function);
  std::vector<bool> stays = accessed_parameters(stage);
  for (int i = 0; i < stage.parameter_count(); ++i) stays[i] = stays[i] || stage.is_mut(i);
  keep_only(stage, stays);
  ir::hoist_invariants(stage.function);
  ir::simplify(stage.function);
  ir::verify(stage.function, "fusion");
  refuse_conflicts(stage);
}

}  // namespace safetile::detail::fusion
