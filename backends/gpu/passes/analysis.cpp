#include "backends/gpu/passes/analysis.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/layout/layout.hpp"
#include "ir/interpreter.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int tensor_map_rank = 5;
constexpr int largest_box_step = 8;

using Dependence = std::optional<std::uint8_t>;

Dependence join(Dependence a, Dependence b) { return a && b ? Dependence(*a | *b) : std::nullopt; }

Shape long_axes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

Analysis::Analysis(const ir::Function& analysed, const ir::Specialization& launch, const Target& chip)
    : function(analysed),
      specialization(launch),
      target(chip),
      facts(analysed, launch),
      resident(analysed),
      definitions_(ir::find_definitions(analysed)),
      uses_(ir::count_uses(analysed)),
      index_runs_(find_index_runs(analysed, facts)),
      value_parents_(analysed.types.size()),
      grid_dependence_(analysed.types.size()) {
  index(analysed.body, nullptr);
  ir::Values positions;
  ir::walk(analysed.body, [&](const Op& op) {
    if (op.code == Opcode::extract && !resident.holds(op.operands[0])) positions.push_back(op.operands[1]);
  });
  fixed_positions_ = ir::evaluate_constants(analysed, positions);
}

const std::vector<Bits>* Analysis::fixed_positions(const Op& extract) const {
  if (resident.holds(extract.operands[0])) return nullptr;
  const auto found = fixed_positions_.find(extract.operands[1]);
  return found == fixed_positions_.end() ? nullptr : &found->second;
}

void Analysis::index(const ir::Block& block, const Op* parent) {
  for (const Value argument : block.arguments) value_parents_[argument] = parent;
  for (auto next = block.ops.begin(); next != block.ops.end();) {
    const Op& op = *next++;
    places_[&op] = {parent, next == block.ops.end() ? nullptr : &*next};
    for (const Value result : op.results) value_parents_[result] = parent;
    if (op.code == Opcode::for_loop) grid_dependence_[op.regions[0].arguments[0]] = grid_dependence_[op.operands[0]];
    for (const ir::Block& region : op.regions) index(region, &op);
    if (!needs_no_other_thread(op)) continue;
    Dependence axes = op.code == Opcode::program_id ? 1U << op.attributes.axis : 0;
    for (const Value operand : op.operands) axes = join(axes, grid_dependence_[operand]);
    grid_dependence_[op.result()] = axes;
  }
}

bool Analysis::needs_no_other_thread(const Op& op) const {
  return op.regions.empty() && ir::is_movable(function, op) && ir::element_count(type(op.result()).shape) == 1 &&
         op.code != Opcode::mma && op.code != Opcode::extract && op.code != Opcode::insert;
}

std::optional<std::uint8_t> Analysis::grid_dependence(const Op& access) const {
  Dependence axes = 0;
  for (int axis = 0; const ir::AxisMap& map : ir::BlockAccess::of(access).axes) {
    axes = join(axes, grid_dependence_[map.origin]);
    if (has_own_bounds(access, axis++)) axes = join(axes, join(grid_dependence_[map.low], grid_dependence_[map.high]));
  }
  for (const Op* around = parent(access); around != nullptr; around = parent(*around)) {
    axes = around->code == Opcode::do_while ? std::nullopt : join(axes, grid_dependence_[around->operands[0]]);
  }
  return axes;
}

std::optional<Bits> Analysis::constant(Value value) const {
  const Op* op = definition(value);
  if (op != nullptr && op->code == Opcode::broadcast) return constant(op->operands[0]);
  return op != nullptr && op->code == Opcode::constant ? std::optional(op->attributes.bits) : std::nullopt;
}

bool Analysis::fits_32_bits(Value value) const { return facts.interval(value).is_within(ir::Interval::of(DType::i32)); }

bool Analysis::is_inside(Value value, const Op& ancestor) const {
  const Op* around = parent(value);
  while (around != nullptr && around != &ancestor) around = parent(*around);
  return around != nullptr;
}

bool Analysis::is_view(const Op& op) const {
  if (op.code != Opcode::reshape || type(op.operands[0]).is_scalar()) return op.code == Opcode::permute;
  return long_axes(type(op.operands[0]).shape) == long_axes(type(op.result()).shape) || merges_rows_of_load(op);
}

bool Analysis::merges_rows_of_load(const Op& reshape) const {
  const Op* load = definition(reshape.operands[0]);
  if (load == nullptr || load->code != Opcode::load || !is_matrix(*load)) return false;
  const Shape sides = long_axes(type(reshape.result()).shape);
  return sides.size() == 2 && sides.back() == long_axes(type(load->result()).shape).back();
}

Value Analysis::source_of_view(Value value) const {
  while (definition(value) != nullptr && is_view(*definition(value))) value = definition(value)->operands[0];
  return value;
}

// How far along an axis of its tile a gather or scatter walks along a row of the tensor, under one mask.
int Analysis::indexed_run(const Op& access, int axis) const {
  const ir::IndexedAccess operands = ir::IndexedAccess::of(access);
  const int index = access.attributes.parameter;
  if (specialization.arguments[index].unit_axis < 0 || function.parameters[index].kind == ParameterKind::atomic ||
      access.code == Opcode::atomic) {
    return 1;
  }
  int length = index_run(operands.mask, axis).constant;
  for (int i = 0; i < std::ssize(operands.indices); ++i) {
    const IndexRun& run = index_run(operands.indices[i], axis);
    length = std::min(length, i == specialization.arguments[index].unit_axis ? run.counting : run.constant);
  }
  return length;
}

int Analysis::unit_axis(const Op& access) const {
  const Shape& shape = ir::accessed_shape(function, access);
  if (ir::info(access.code).form == ir::Form::indexed_access) {
    int axis = static_cast<int>(shape.size()) - 1;
    while (axis >= 0 && indexed_run(access, axis) == 1) --axis;
    return axis;
  }
  const int axis = specialization.arguments[access.attributes.parameter].unit_axis;
  const bool adjacent =
      axis >= 0 && shape[axis] > 1 && constant(ir::BlockAccess::of(access).axes[axis].step) == Bits{1};
  return adjacent ? axis : -1;
}

int Analysis::vector_width(const Op& access) const {
  const int axis = unit_axis(access);
  if (axis < 0) return 1;
  const int parameter = access.attributes.parameter;
  const int aligned = specialization.arguments[parameter].alignment / size_of(function.parameters[parameter].dtype);
  const int start = ir::info(access.code).form == ir::Form::indexed_access
                        ? indexed_run(access, axis)
                        : static_cast<int>(facts.divisor(ir::BlockAccess::of(access).axes[axis].origin));
  return power_of_two_factor(std::max(aligned, 1) | start | ir::accessed_shape(function, access)[axis]);
}

// Wide, unmasked, and padded with the zeros that copy hardware gives.
bool Analysis::is_plain(const Op& access) const {
  const ir::BlockAccess operands = ir::BlockAccess::of(access);
  const Parameter& parameter = function.parameters[access.attributes.parameter];
  return vector_width(access) * size_of(parameter.dtype) == ir::vector_bytes && constant(operands.mask) == Bits{1} &&
         parameter.dtype != DType::boolean &&
         (access.code == Opcode::store || (parameter.kind == ParameterKind::ref && constant(operands.data) == Bits{0}));
}

bool Analysis::is_matrix(const Op& access) const {
  const Shape& shape = ir::accessed_shape(function, access);
  const std::size_t count = long_axes(shape).size();
  if (count <= 2) return count == 2;
  const int inner = unit_axis(access);
  return inner >= 0 && ir::row_major_strides(shape)[inner] == 1 &&
         std::has_single_bit(static_cast<std::uint64_t>(ir::element_count(shape)));
}

bool Analysis::can_copy_async(const Op& load) const {
  if (!(target.copy_async || target.is_amd()) || !is_plain(load)) return false;
  const int axis = unit_axis(load);
  const ir::AxisMap map = ir::BlockAccess::of(load).axes[axis];
  const auto keeps_vectors = [&](std::uint8_t proved, Value bound) {
    return (proved >> axis & 1) != 0 || facts.divisor(bound) >= vector_width(load);
  };
  // cp.async can stop early, but not start late.
  if (!keeps_vectors(load.attributes.proved_low, map.low)) return false;
  // A buffer takes offsets of 32 bits.
  return !target.is_amd() || (keeps_vectors(load.attributes.proved_high, map.high) && specialization.narrow &&
                              size_of(type(load.result()).dtype) <= 2);
}

// A tile that is longer than a box is cut along its first long axis and its unit axis, and along no other.
bool Analysis::copy_engine_takes_step(const Op& access, int axis) const {
  const Shape& shape = ir::accessed_shape(function, access);
  const Bits step = constant(ir::BlockAccess::of(access).axes[axis].step).value_or(0);
  const bool skips =
      access.code == Opcode::load && step > 1 && step <= largest_box_step && !has_own_bounds(access, axis);
  const bool is_cut = long_axes(shape).size() <= 2 || axis == unit_axis(access) ||
                      std::all_of(shape.begin(), shape.begin() + axis, [](int extent) { return extent == 1; });
  return (step == 1 || skips) && (is_cut || shape[axis] * step <= largest_box_extent);
}

bool Analysis::fits_tensor_map(const Op& access) const {
  const int index = access.attributes.parameter;
  const Parameter& parameter = function.parameters[index];
  const ir::ArgumentFacts& argument = specialization.arguments[index];
  const bool stores = access.code == Opcode::store;
  const Shape sides = long_axes(ir::accessed_shape(function, access));
  const bool is_short_row = !stores && sides.size() == 1 && sides[0] <= largest_box_extent;
  // A store by the copy engine runs on to the next 16 bytes, which may be another program's.
  if (!is_plain(access) || !specialization.narrow || !argument.regular || parameter.rank > tensor_map_rank ||
      !(is_matrix(access) || is_short_row) || (stores && !argument.whole_vectors)) {
    return false;
  }
  int map_rank = parameter.rank;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    if (!copy_engine_takes_step(access, axis)) return false;
    if (!has_own_bounds(access, axis) || ir::accessed_shape(function, access)[axis] == 1) continue;
    // One more axis of the map can end one axis early, as mapped_tensor tells. Nothing can start one late.
    if ((access.attributes.proved_low >> axis & 1) == 0 || axis == argument.unit_axis || map_rank++ > parameter.rank)
      return false;
  }
  return map_rank <= tensor_map_rank;
}

bool Analysis::has_own_bounds(const Op& access, int axis) const {
  const int index = access.attributes.parameter;
  const bool stores = access.code == Opcode::store;
  const ir::AxisMap map = ir::BlockAccess::of(access).axes[axis];
  const Op* high = definition(map.high);
  const bool is_extent = high != nullptr && high->code == Opcode::extent && high->attributes.parameter == index &&
                         high->attributes.axis == axis;
  const Parameter& parameter = function.parameters[index];
  const bool is_fixed_extent = parameter.kind == ParameterKind::ref && parameter.extents[axis] != dyn &&
                               constant(map.high) == static_cast<Bits>(parameter.extents[axis]);
  const bool ends = (access.attributes.proved_high >> axis & 1) != 0 || is_extent || is_fixed_extent;
  const bool starts = (access.attributes.proved_low >> axis & 1) != 0 || (!stores && constant(map.low) == Bits{0});
  return !starts || !ends;
}

}  // namespace safetile::detail::gpu
