#include "backends/gpu/emit/addressing.hpp"

#include <algorithm>

namespace safetile::detail::gpu {

using Kind = KernelParameter::Kind;

const Parameter& parameter_of(const Context& context, const Op& access) {
  return context.analysis.function.parameters[access.attributes.parameter];
}

Reg distance(Context& context, const Op& access, int axis, Reg coordinate) {
  ThreadBuilder& builder = context.builder;
  const Reg narrowed = builder.cast(coordinate, context.offset_type());
  if (context.analysis.specialization.arguments[access.attributes.parameter].unit_axis == axis) return narrowed;
  return builder.mul(narrowed,
                     builder.parameter({Kind::stride, access.attributes.parameter, axis, context.offset_type()}));
}

Reg pointer_to(Context& context, const Op& access, Reg element) {
  ThreadBuilder& builder = context.builder;
  const Reg bytes =
      builder.with(Opcode::mul, builder.cast(element, DType::i64), size_of(parameter_of(context, access).dtype));
  return builder.add(builder.parameter({Kind::address, access.attributes.parameter}), builder.cast(bytes, DType::u64));
}

Runs::Runs(const Context& context, const Op& access, const Layout& layout) {
  if (const int axis = context.analysis.unit_axis(access); axis >= 0) {
    axis_ = axis;
    width = std::min(context.analysis.vector_width(access), layout.run(axis));
    if (width * size_of(parameter_of(context, access).dtype) < word_bytes) width = 1;
  }
  for (const Point& point : layout.registers()) {
    if (point[axis_] % width == 0) starts.push_back(point);
  }
}

Point Runs::element(Point start, int i) const {
  start[axis_] += i;
  return start;
}

Regs Runs::of(const RegisterTile& tile, const Point& start) const {
  Regs regs;
  for (int i = 0; i < width; ++i) regs.push_back(tile.at(element(start, i)));
  return regs;
}

bool Runs::are_uniform(const RegisterTile& tile) const {
  return std::ranges::all_of(
      starts, [&](const Point& start) { return std::ranges::count(of(tile, start), tile.at(start)) == width; });
}

BlockAddressing::BlockAddressing(Context& context, const Op& access, const Layout& layout)
    : context_(context), op_(access) {
  ThreadBuilder& builder = context.builder;
  const ir::Facts& facts = context.analysis.facts;
  for (const ir::AxisMap& map : ir::BlockAccess::of(access).axes) {
    const auto axis = static_cast<int>(axes_.size());
    const int last = (layout.shape()[axis] - 1) | layout.thread_mask(axis);
    const ir::Interval reached{facts.interval(map.origin).min,
                               facts.interval(map.origin).max + 2 * last * facts.interval(map.step).max};
    const bool narrow = context.analysis.specialization.narrow && reached.is_within(ir::Interval::of(DType::i32));
    const auto get = [&](Value value) {
      return builder.cast(context.values.scalar(value), narrow ? DType::i32 : DType::i64);
    };
    const Reg origin = get(map.origin);
    const Reg own = builder.cast(context.thread_offset(layout, axis), builder.dtype(origin));
    axes_.push_back({.origin = origin,
                     .step = get(map.step),
                     .low = (access.attributes.proved_low >> axis & 1) != 0 ? no_reg : get(map.low),
                     .high = (access.attributes.proved_high >> axis & 1) != 0 ? no_reg : get(map.high),
                     .first = builder.add(origin, builder.mul(own, get(map.step)))});
  }
}

Reg BlockAddressing::coordinate(const Point& point, int axis) {
  return context_.builder.add(axes_[axis].first, context_.builder.with(Opcode::mul, axes_[axis].step, point[axis]));
}

BlockAddressing::Address BlockAddressing::address(const Point& point) {
  ThreadBuilder& builder = context_.builder;
  const int unit = context_.analysis.unit_axis(op_);
  Reg element = builder.constant(context_.offset_type(), 0);
  for (int axis = 0; axis < std::ssize(axes_); ++axis)
    element = builder.add(element, distance(context_, op_, axis, axes_[axis].first));
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    if (axis == unit || point[axis] == 0) continue;
    element =
        builder.add(element, builder.with(Opcode::mul, distance(context_, op_, axis, axes_[axis].step), point[axis]));
  }
  return {pointer_to(context_, op_, element), unit < 0 ? 0 : point[unit] * size_of(parameter_of(context_, op_).dtype)};
}

Reg BlockAddressing::exists(const Point& point, int skipped_axis) {
  ThreadBuilder& builder = context_.builder;
  Reg inside = builder.boolean(true);
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    const Axis& bounds = axes_[axis];
    if (bounds.low != no_reg)
      inside = builder.both(inside, builder.compute(Opcode::le, {bounds.low, coordinate(point, axis)}));
    if (bounds.high != no_reg && axis != skipped_axis)
      inside = builder.both(inside, builder.less(coordinate(point, axis), bounds.high));
  }
  return inside;
}

Reg BlockAddressing::remaining(const Point& point, int axis, int most) {
  ThreadBuilder& builder = context_.builder;
  const Reg high = axes_[axis].high;
  if (high == no_reg) return builder.i32(most);
  return builder.cast(
      builder.clamp(builder.sub(high, coordinate(point, axis)), builder.like(high, 0), builder.like(high, most)),
      DType::i32);
}

Reg BlockAddressing::is_interior() {
  ThreadBuilder& builder = context_.builder;
  if (context_.interior) return builder.boolean(*context_.interior);
  const Shape& shape = ir::accessed_shape(context_.analysis.function, op_);
  Reg inside = builder.boolean(true);
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    const Axis& bounds = axes_[axis];
    if (bounds.low != no_reg) inside = builder.both(inside, builder.compute(Opcode::le, {bounds.low, bounds.origin}));
    if (bounds.high == no_reg) continue;
    // Subtracting from the bound cannot wrap, as adding to the origin could.
    const Reg last_origin = builder.sub(bounds.high, builder.with(Opcode::mul, bounds.step, shape[axis] - 1));
    inside = builder.both(inside, builder.less(bounds.origin, last_origin));
  }
  return inside;
}

bool BlockAddressing::keeps_runs_whole(int width) const {
  if (width == 1) return true;
  const int axis = context_.analysis.unit_axis(op_);
  const ir::AxisMap map = ir::BlockAccess::of(op_).axes[axis];
  const ir::Facts& facts = context_.analysis.facts;
  return (axes_[axis].low == no_reg || facts.divisor(map.low) >= width) &&
         (axes_[axis].high == no_reg || facts.divisor(map.high) >= width);
}

}  // namespace safetile::detail::gpu
