#include "backends/gpu/emit/global_access.hpp"

#include <algorithm>

#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

using Kind = KernelParameter::Kind;

constexpr int word_bytes = 4;

const Parameter& parameter_of(const Context& context, const Op& access) {
  return context.analysis.function.parameters[access.attributes.parameter];
}

bool has_unit_stride(const Context& context, const Op& access, int axis) {
  return context.analysis.specialization.arguments[access.attributes.parameter].unit_axis == axis;
}

// The elements that lie between the tensor's start and `coordinate` along an axis.
Reg distance(Context& context, const Op& access, int axis, Reg coordinate) {
  ThreadBuilder& builder = context.builder;
  const Reg narrowed = builder.cast(coordinate, context.offset_type());
  if (has_unit_stride(context, access, axis)) return narrowed;
  return builder.mul(narrowed,
                     builder.parameter({Kind::stride, access.attributes.parameter, axis, context.offset_type()}));
}

Reg pointer_to(Context& context, const Op& access, Reg element) {
  ThreadBuilder& builder = context.builder;
  const Reg bytes =
      builder.with(Opcode::mul, builder.cast(element, DType::i64), size_of(parameter_of(context, access).dtype));
  return builder.add(builder.parameter({Kind::address, access.attributes.parameter}), builder.cast(bytes, DType::u64));
}

// Two block accesses give each element to the same thread if their layouts agree, and their origins either are the
// same unchanging values or are multiples of the layout's period.
int access_pattern(Context& context, const Op& access, const Layout& layout) {
  const Analysis& analysis = context.analysis;
  if (access.code == Opcode::load && layout.copy_mask() != 0) return 0;
  std::vector<int> description;
  for (const Basis& basis : layout.threads()) description.insert(description.end(), {basis.axis, basis.step});
  const std::vector<ir::AxisMap> axes = ir::BlockAccess::of(access).axes;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const bool periodic =
        layout.thread_mask(axis) == 0 || (analysis.facts.divisor(axes[axis].origin) > layout.thread_mask(axis) &&
                                          analysis.constant(axes[axis].step) == Bits{1});
    if (!periodic && analysis.parent(axes[axis].origin) != nullptr) return 0;
    description.push_back(periodic ? ir::no_value : axes[axis].origin);
  }
  return context.pattern_number(description);
}

void mark_block_access(Context& context, const Op& access, const Layout& layout) {
  if (parameter_of(context, access).kind == ParameterKind::ref) return;
  context.builder.emit(
      hazard(access.attributes.parameter, access.code == Opcode::store, access_pattern(context, access, layout)));
}

int access_width(const Context& context, const Op& access, const Layout& layout) {
  const int axis = context.analysis.unit_axis(access);
  const int width = axis < 0 ? 1 : std::min(context.analysis.vector_width(access), layout.run(axis));
  return width * size_of(parameter_of(context, access).dtype) < word_bytes ? 1 : width;
}

// The runs of registers that each move in one access.
class Runs {
 public:
  Runs(Context& context, const Op& access, const Layout& layout)
      : width(access_width(context, access, layout)), axis_(std::max(context.analysis.unit_axis(access), 0)) {
    for (const Point& point : layout.registers()) {
      if (point[axis_] % width == 0) starts.push_back(point);
    }
  }

  Point element(Point start, int i) const {
    start[axis_] += i;
    return start;
  }

  Regs of(const RegisterTile& tile, const Point& start) const {
    Regs regs;
    for (int i = 0; i < width; ++i) regs.push_back(tile.at(element(start, i)));
    return regs;
  }

  /// Whether the registers of each run are one and the same.
  bool are_uniform(const RegisterTile& tile) const {
    return std::ranges::all_of(
        starts, [&](const Point& start) { return std::ranges::count(of(tile, start), tile.at(start)) == width; });
  }

  int width;
  std::vector<Point> starts;

 private:
  int axis_;
};

// Interior tiles run with no bounds at all. A single access, which its own predicate serves as well, needs no branch.
void split_on_interior(ThreadBuilder& builder, BlockAddressing& addressing, const Runs& runs,
                       const std::function<void(bool)>& emit) {
  if (runs.starts.size() == 1 && addressing.keeps_runs_whole(runs.width)) return emit(false);
  builder.branch(addressing.is_interior(), [&] { emit(true); }, [&] { emit(false); });
}

}  // namespace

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

RegisterTile emit_load(Context& context, const Op& load, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  const ir::BlockAccess operands = ir::BlockAccess::of(load);
  const Parameter& parameter = parameter_of(context, load);
  const RegisterTile& mask = context.values.get(operands.mask, layout);
  const Reg pad = context.values.scalar(operands.data);
  const Runs runs(context, load, layout);
  const bool masks_runs = runs.are_uniform(mask);
  BlockAddressing addressing(context, load, layout);
  mark_block_access(context, load, layout);

  const auto fetch = [&](const Point& point, int width, Reg guard) {
    const BlockAddressing::Address address = addressing.address(point);
    Regs inputs = builder.pack(Regs(width, pad));
    inputs.insert(inputs.begin(), address.base);
    return builder.emit({.code = Code::load_global,
                         .inputs = inputs,
                         .guard = guard,
                         .offset = address.offset,
                         .read_only = parameter.kind == ParameterKind::ref},
                        ThreadBuilder::packed_types(parameter.dtype, width));
  };
  // Both paths leave packed words, so that nothing waits for a load before its first use.
  std::vector<Regs> loaded(runs.starts.size());
  for (Regs& run : loaded) {
    for (const DType dtype : ThreadBuilder::packed_types(parameter.dtype, runs.width))
      run.push_back(builder.variable(dtype));
  }
  split_on_interior(builder, addressing, runs, [&](bool interior) {
    for (std::size_t run = 0; run < runs.starts.size(); ++run) {
      const Point& start = runs.starts[run];
      const Reg wanted =
          builder.both(context.is_inside(layout, start), masks_runs ? mask.at(start) : builder.boolean(true));
      Regs packed;
      if (interior || addressing.keeps_runs_whole(runs.width)) {
        packed = fetch(start, runs.width, interior ? wanted : builder.both(wanted, addressing.exists(start)));
      } else {
        for (int i = 0; i < runs.width; ++i) {
          const Point point = runs.element(start, i);
          packed.push_back(fetch(point, 1, builder.both(wanted, addressing.exists(point))).front());
        }
        packed = builder.pack(packed);
      }
      for (std::size_t i = 0; i < packed.size(); ++i) builder.write(loaded[run][i], packed[i]);
    }
  });

  RegisterTile result{layout, Regs(layout.register_count())};
  for (std::size_t run = 0; run < runs.starts.size(); ++run) {
    const Regs elements = builder.unpack(builder.read(loaded[run]), parameter.dtype, runs.width);
    for (int i = 0; i < runs.width; ++i) {
      const int index = layout.find_register(runs.element(runs.starts[run], i));
      result.regs[index] = masks_runs ? elements[i] : builder.select(mask.regs[index], elements[i], pad);
    }
  }
  return result;
}

void emit_store(Context& context, const Op& store, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  const ir::BlockAccess operands = ir::BlockAccess::of(store);
  const RegisterTile& mask = context.values.get(operands.mask, layout);
  const RegisterTile& data = context.values.get(operands.data, layout);
  const Runs runs(context, store, layout);
  const bool masks_runs = runs.are_uniform(mask);
  BlockAddressing addressing(context, store, layout);
  mark_block_access(context, store, layout);

  const auto put = [&](const Point& point, const Regs& elements, Reg guard) {
    const BlockAddressing::Address address = addressing.address(point);
    Regs inputs = builder.pack(elements);
    inputs.insert(inputs.begin(), address.base);
    builder.emit({.code = Code::store_global, .inputs = inputs, .guard = guard, .offset = address.offset});
  };
  split_on_interior(builder, addressing, runs, [&](bool interior) {
    for (const Point& start : runs.starts) {
      const Reg mine = builder.both(context.is_first_copy(layout), context.is_inside(layout, start));
      const auto wanted = [&](const Point& point) {
        return builder.both(builder.both(mine, mask.at(point)),
                            interior ? builder.boolean(true) : addressing.exists(point));
      };
      if (masks_runs && (interior || addressing.keeps_runs_whole(runs.width))) {
        put(start, runs.of(data, start), wanted(start));
        continue;
      }
      Reg whole = builder.boolean(true);
      for (int i = 0; i < runs.width; ++i) whole = builder.both(whole, wanted(runs.element(start, i)));
      builder.branch(
          whole, [&] { put(start, runs.of(data, start), builder.boolean(true)); },
          [&] {
            for (int i = 0; i < runs.width; ++i)
              put(runs.element(start, i), {data.at(runs.element(start, i))}, wanted(runs.element(start, i)));
          });
    }
  });
}

void emit_copy_async(Context& context, const Op& load, const SharedTile& destination, Reg enabled) {
  ThreadBuilder& builder = context.builder;
  const int axis = context.analysis.unit_axis(load);
  const int element_bytes = size_of(parameter_of(context, load).dtype);
  const Layout layout = Layout::blocked(ir::accessed_shape(context.analysis.function, load), axis,
                                        ir::vector_bytes / element_bytes, context.choice.block);
  const Runs runs(context, load, layout);
  BlockAddressing addressing(context, load, layout);
  const bool whole = addressing.keeps_runs_whole(runs.width);
  for (const Point& start : runs.starts) {
    const Reg available = whole
                              ? builder.i32(ir::vector_bytes)
                              : builder.with(Opcode::mul, addressing.remaining(start, axis, runs.width), element_bytes);
    const Reg bytes = builder.select(addressing.exists(start, whole ? -1 : axis), available, builder.i32(0));
    const SharedAddress to = shared_address(builder, destination, {{context.thread(), layout.threads()}}, start);
    const BlockAddressing::Address from = addressing.address(start);
    builder.emit({.code = Code::copy_async,
                  .inputs = {builder.with(Opcode::add, to.base, to.offset),
                             builder.with(Opcode::add, from.base, from.offset), bytes},
                  .guard = builder.both(builder.both(enabled, context.is_first_copy(layout)),
                                        context.is_inside(layout, start))});
  }
}

RegisterTile emit_indexed_access(Context& context, const Op& access, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  const ir::IndexedAccess operands = ir::IndexedAccess::of(access);
  const Parameter& parameter = parameter_of(context, access);
  const Combine how = access.attributes.combine;
  const bool is_gather = access.code == Opcode::gather;
  const bool is_used = !access.results.empty() && context.analysis.use_count(access.result()) > 0;
  // Another program may change an Atomic between two threads' reads, and copies of an element must agree.
  const bool once = !is_gather || parameter.kind == ParameterKind::atomic;
  if (parameter.kind != ParameterKind::ref) {
    const bool commutes =
        access.code == Opcode::atomic && !is_used && how != Combine::exchange && how != Combine::compare_exchange;
    builder.emit(hazard(access.attributes.parameter, !is_gather,
                        commutes ? context.pattern_number({static_cast<int>(how)}) : 0));
  }

  RegisterTile result{layout, {}};
  const std::vector<Point> points = layout.registers();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto get = [&](Value value) { return context.values.get(value, layout).regs[i]; };
    Reg element = builder.constant(context.offset_type(), 0);
    for (int axis = 0; axis < parameter.rank; ++axis)
      element = builder.add(element, distance(context, access, axis, get(operands.indices[axis])));
    const Reg data = builder.pack({is_gather ? context.values.scalar(operands.data) : get(operands.data)}).front();
    const Reg mine = builder.both(context.is_inside(layout, points[i]),
                                  once ? context.is_first_copy(layout) : builder.boolean(true));
    Instruction instruction{.inputs = {pointer_to(context, access, element), data},
                            .guard = builder.both(mine, get(operands.mask))};
    if (access.code == Opcode::scatter) {
      instruction.code = Code::store_global;
      instruction.atomic = true;
      builder.emit(std::move(instruction));
      continue;
    }
    instruction.code = is_gather ? Code::load_global : Code::atomic_global;
    instruction.combine = how;
    instruction.read_only = parameter.kind == ParameterKind::ref;
    instruction.atomic = parameter.kind == ParameterKind::atomic;
    if (operands.expected != ir::no_value) instruction.inputs.push_back(builder.pack({get(operands.expected)}).front());
    const Reg old = builder.cast(builder.emit(std::move(instruction), {builder.dtype(data)}).front(), parameter.dtype);
    result.regs.push_back(is_gather ? old
                                    : builder.select(get(operands.mask), old, builder.constant(parameter.dtype, 0)));
  }
  return once && is_used && layout.copy_mask() != 0 ? exchange(context, {result}, layout).front() : result;
}

}  // namespace safetile::detail::gpu
