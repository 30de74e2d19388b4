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

bool lanes_reach_any_row(const Context& context, const Op& load) {
  const Analysis& analysis = context.analysis;
  const auto ascends = [&](const ir::AxisMap& map) { return analysis.facts.interval(map.step).min >= 0; };
  return analysis.specialization.narrow && analysis.specialization.arguments[load.attributes.parameter].regular &&
         size_of(parameter_of(context, load).dtype) <= 2 &&
         std::ranges::all_of(ir::BlockAccess::of(load).axes, ascends);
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

BlockAddressing::BlockAddressing(Context& context, const Op& access, const Layout& layout, const Regs& flips)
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
    Reg own = context.thread_offset(layout, axis);
    if (!flips.empty()) own = builder.compute(Opcode::bit_xor, {own, flips[axis]});
    const Reg steps = builder.cast(own, builder.dtype(origin));
    const bool may_start_early = reached.min < 0 && (access.attributes.proved_low >> axis & 1) == 0;
    axes_.push_back({.origin = origin,
                     .step = get(map.step),
                     .low = (access.attributes.proved_low >> axis & 1) != 0 ? no_reg : get(map.low),
                     .high = (access.attributes.proved_high >> axis & 1) != 0 ? no_reg : get(map.high),
                     .own = own,
                     .first = builder.add(origin, builder.mul(steps, get(map.step))),
                     .may_start_early = may_start_early,
                     .subtracts_safely = narrow && reached.min >= 0 && facts.interval(map.high).min >= 0 &&
                                         facts.interval(map.step).min >= 0});
  }
  for (int bit = 0; bit < context.choice.block.lane_bits; ++bit) {
    const Basis lane = layout.threads()[bit];
    lanes_share_row_ = lanes_share_row_ && (lane.is_copy() || lane.axis == context.analysis.unit_axis(access));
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

bool BlockAddressing::fits_buffer(int width) const {
  const Analysis& analysis = context_.analysis;
  const Parameter& parameter = parameter_of(context_, op_);
  const int bytes = size_of(parameter.dtype);
  return analysis.target.is_amd() && analysis.specialization.narrow && parameter.kind == ParameterKind::ref &&
         analysis.unit_axis(op_) >= 0 && bytes <= word_bytes && width * bytes >= word_bytes &&
         (lanes_share_row_ || lanes_reach_any_row(context_, op_));
}

BlockAddressing::Buffer BlockAddressing::buffer(const Point& point, Reg wanted) {
  ThreadBuilder& builder = context_.builder;
  Reg common = builder.i32(0);
  Reg of_lane = builder.i32(0);
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    const Axis& along = axes_[axis];
    const auto advance = [&](Reg& element, Reg by) {
      element = builder.add(element, distance(context_, op_, axis, by));
    };
    const auto steps = [&](Reg count) {
      return builder.mul(builder.cast(count, builder.dtype(along.step)), along.step);
    };
    if (axis == context_.analysis.unit_axis(op_)) {
      advance(common, along.origin);
      advance(of_lane, builder.with(Opcode::add, along.own, point[axis]));
      continue;
    }
    Reg start = builder.add(along.origin, steps(builder.i32(point[axis])));
    if (lanes_share_row_) {
      if (!builder.constant_value(along.own)) start = builder.add(start, steps(context_.uniform(along.own)));
    } else {
      advance(of_lane, steps(along.own));
      if (along.may_start_early && !builder.constant_value(along.own)) {
        // From a row before the tensor, an offset might not reach it.
        const Reg early = builder.with(Opcode::min, start, 0);
        advance(of_lane, early);
        start = builder.sub(start, early);
      }
    }
    advance(common, start);
  }
  const Reg offset =
      builder.with(Opcode::mul, builder.cast(of_lane, DType::u32), size_of(parameter_of(context_, op_).dtype));
  return {pointer_to(context_, op_, common), builder.select(wanted, offset, builder.like(offset, nowhere))};
}

Reg BlockAddressing::is_below_high(const Point& point, int axis) {
  ThreadBuilder& builder = context_.builder;
  const Axis& along = axes_[axis];
  if (!context_.analysis.target.is_amd() || !along.subtracts_safely)
    return builder.less(coordinate(point, axis), along.high);
  // This leaves all but the comparison to the scalar unit.
  const Reg start = builder.add(along.origin, builder.with(Opcode::mul, along.step, point[axis]));
  return builder.less(builder.mul(along.own, along.step), builder.sub(along.high, start));
}

Reg BlockAddressing::exists(const Point& point, int skipped_axis) {
  ThreadBuilder& builder = context_.builder;
  Reg inside = builder.boolean(true);
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    const Axis& bounds = axes_[axis];
    if (bounds.low != no_reg)
      inside = builder.both(inside, builder.compute(Opcode::le, {bounds.low, coordinate(point, axis)}));
    if (bounds.high != no_reg && axis != skipped_axis) inside = builder.both(inside, is_below_high(point, axis));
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
  if (const auto known = context_.interior.find(&op_); known != context_.interior.end())
    return builder.boolean(known->second);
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
