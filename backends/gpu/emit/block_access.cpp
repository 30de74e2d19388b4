#include "backends/gpu/emit/block_access.hpp"

#include <algorithm>

#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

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

// A single access is served as well by its own predicate as by a branch, and so is any number from a buffer.
bool needs_no_branch(const BlockAddressing& addressing, const Runs& runs) {
  return (runs.starts.size() == 1 || addressing.fits_buffer(runs.width)) && addressing.keeps_runs_whole(runs.width);
}

// Both of its paths leave packed words, so that nothing waits for a load before its first use.
class Load {
 public:
  Load(Context& context, const Op& load, const Layout& layout)
      : context_(context),
        builder_(context.builder),
        location_(load.location),
        parameter_(parameter_of(context, load)),
        mask_(context.values.get(ir::BlockAccess::of(load).mask, layout)),
        pad_(context.values.scalar(ir::BlockAccess::of(load).data)),
        runs_(context, load, layout),
        masks_runs_(runs_.are_uniform(mask_)),
        addressing_(context, load, layout),
        words_(runs_.starts.size()) {
    mark_block_access(context, load, layout);
    for (Regs& run : words_) {
      for (const DType dtype : ThreadBuilder::packed_types(parameter_.dtype, runs_.width))
        run.push_back(builder_.variable(dtype));
    }
  }

  void start(bool interior) {
    builder_.set_location(location_);
    interior = interior && !needs_no_branch(addressing_, runs_);
    for (std::size_t run = 0; run < runs_.starts.size(); ++run) {
      const Point& first = runs_.starts[run];
      const Reg wanted = builder_.both(context_.is_inside(mask_.layout, first),
                                       masks_runs_ ? mask_.at(first) : builder_.boolean(true));
      Regs packed;
      if (interior || addressing_.keeps_runs_whole(runs_.width)) {
        packed = fetch(first, runs_.width, interior ? wanted : builder_.both(wanted, addressing_.exists(first)));
      } else {
        for (int i = 0; i < runs_.width; ++i) {
          const Point point = runs_.element(first, i);
          packed.push_back(fetch(point, 1, builder_.both(wanted, addressing_.exists(point))).front());
        }
        packed = builder_.pack(packed);
      }
      builder_.write(words_[run], packed);
    }
  }

  RegisterTile finish() {
    RegisterTile result = mask_;
    for (std::size_t run = 0; run < runs_.starts.size(); ++run) {
      const Regs elements = builder_.unpack(builder_.read(words_[run]), parameter_.dtype, runs_.width);
      for (int i = 0; i < runs_.width; ++i) {
        Reg& reg = result.regs[result.layout.find_register(runs_.element(runs_.starts[run], i))];
        reg = masks_runs_ ? elements[i] : builder_.select(reg, elements[i], pad_);
      }
    }
    return result;
  }

 private:
  Regs fetch(const Point& point, int width, Reg guard) {
    return load_run(context_, addressing_, point, Regs(width, pad_), guard);
  }

  Context& context_;
  ThreadBuilder& builder_;
  Location location_;
  const Parameter& parameter_;
  RegisterTile mask_;
  Reg pad_;
  Runs runs_;
  bool masks_runs_;
  BlockAddressing addressing_;
  std::vector<Regs> words_;
};

}  // namespace

Regs load_run(Context& context, BlockAddressing& addressing, const Point& point, const Regs& pads, Reg wanted) {
  ThreadBuilder& builder = context.builder;
  const Parameter& parameter = parameter_of(context, addressing.access());
  const bool streaming = context.streaming.contains(&addressing.access());
  const auto width = static_cast<int>(pads.size());
  const std::vector<DType> types = ThreadBuilder::packed_types(parameter.dtype, width);
  if (!addressing.fits_buffer(width)) {
    const BlockAddressing::Address address = addressing.address(point);
    Regs inputs = builder.pack(pads);
    inputs.insert(inputs.begin(), address.base);
    return builder.emit({.code = Code::load_global,
                         .inputs = inputs,
                         .guard = wanted,
                         .offset = address.offset,
                         .read_only = parameter.kind == ParameterKind::ref,
                         .streaming = streaming},
                        types);
  }
  const BlockAddressing::Buffer buffer = addressing.buffer(point, wanted);
  Regs packed =
      builder.emit({.code = Code::load_buffer, .inputs = {buffer.base, buffer.offset}, .streaming = streaming},
                   std::vector(types.size(), DType::u32));
  const Reg pad = builder.pack(pads).front();
  for (Reg& reg : packed) {
    if (types[0] != DType::u32) reg = builder.compute(Opcode::bitcast, types[0], {reg});
    if (builder.constant_value(pad) != Bits{0}) reg = builder.select(wanted, reg, pad);
  }
  return packed;
}

Reg interior_condition(Context& context, const Op& access, const Layout& layout) {
  BlockAddressing addressing(context, access, layout);
  return needs_no_branch(addressing, Runs(context, access, layout)) ? no_reg : addressing.is_interior();
}

std::vector<RegisterTile> emit_loads(Context& context, const std::vector<std::pair<const Op*, Layout>>& loads) {
  ThreadBuilder& builder = context.builder;
  std::vector<Load> group;
  Reg interior = builder.boolean(true);
  for (const auto& [load, layout] : loads) {
    group.emplace_back(context, *load, layout);
    const Reg own = interior_condition(context, *load, layout);
    if (own != no_reg) interior = builder.both(interior, own);
  }
  const auto start = [&](bool is_interior) {
    for (Load& load : group) load.start(is_interior);
  };
  builder.branch(interior, [&] { start(true); }, [&] { start(false); });
  std::vector<RegisterTile> results;
  for (Load& load : group) results.push_back(load.finish());
  return results;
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
    builder.emit({.code = Code::store_global,
                  .inputs = inputs,
                  .guard = guard,
                  .offset = address.offset,
                  .streaming = context.streaming.contains(&store)});
  };
  const auto put_all = [&](bool interior) {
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
      builder.branch(whole, [&] { put(start, runs.of(data, start), builder.boolean(true)); }, [&] {
        for (int i = 0; i < runs.width; ++i)
          put(runs.element(start, i), {data.at(runs.element(start, i))}, wanted(runs.element(start, i)));
      });
    }
  };
  const Reg interior = needs_no_branch(addressing, runs) ? builder.boolean(false) : addressing.is_interior();
  builder.branch(interior, [&] { put_all(true); }, [&] { put_all(false); });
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

}  // namespace safetile::detail::gpu
