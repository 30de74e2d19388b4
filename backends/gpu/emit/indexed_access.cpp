#include "backends/gpu/emit/indexed_access.hpp"

#include <algorithm>

#include "backends/gpu/emit/addressing.hpp"
#include "backends/gpu/emit/lane_access.hpp"
#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

// Raw pointers may overlap, so they share one resource.
int resource_of(const ir::Function& function, int parameter) {
  const std::vector<Parameter>& all = function.parameters;
  return all[parameter].raw ? static_cast<int>(std::ranges::find_if(all, &Parameter::raw) - all.begin()) : parameter;
}

Reg pointer_at(Context& context, const Op& access, const Regs& coordinates, DType offset_type) {
  ThreadBuilder& builder = context.builder;
  Reg element = builder.constant(offset_type, 0);
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const Reg stride = distance(context, access, axis, builder.constant(offset_type, 1));
    element = builder.add(element,
                          builder.mul(builder.cast(coordinates[axis], offset_type), builder.cast(stride, offset_type)));
  }
  if (!context.lanes || offset_type != DType::i32 || context.analysis.target.is_amd())
    return pointer_to(context, access, element);
  const Reg start = builder.parameter({KernelParameter::Kind::address, access.attributes.parameter});
  return builder.pure(
      {.code = Code::add_elements, .inputs = {start, element}, .index = size_of(parameter_of(context, access).dtype)},
      DType::u64);
}

Regs stored_by(const Context& context, const std::vector<const Op*>& accesses, const Runs& runs, const Layout& layout,
               const Point& start) {
  Regs all;
  for (const Op* access : accesses) {
    const Regs own = runs.of(context.values.get(ir::IndexedAccess::of(*access).data, layout), start);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace

RegisterTile emit_indexed_access(Context& context, const Op& access, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  const bool is_gather = access.code == Opcode::gather;
  LaneAccess lanes(context, access, layout);
  if (lanes.run.empty()) return is_gather ? context.loaded_in_runs.at(&access) : RegisterTile{};
  const ir::IndexedAccess operands = ir::IndexedAccess::of(access);
  const Parameter& parameter = parameter_of(context, access);
  const Combine how = access.attributes.combine;
  const bool is_used = !access.results.empty() && context.analysis.use_count(access.result()) > 0;
  // Another program may change an Atomic between two threads' reads, and copies of an element must agree.
  const bool is_atomic = ir::is_atomic_access(context.analysis.function, access);
  const bool once = !is_gather || is_atomic;
  const bool commutes =
      access.code == Opcode::atomic && !is_used && how != Combine::exchange && how != Combine::compare_exchange;
  const bool repeats =
      parameter.kind != ParameterKind::ref &&
      lanes.mark(resource_of(context.analysis.function, access.attributes.parameter), !is_gather, commutes);

  // One instruction moves a run of one access's registers, or one register of each access in a run.
  std::vector<RegisterTile> results(lanes.run.size(), {layout, Regs(layout.register_count())});
  const Runs runs = context.lanes ? Runs(layout) : Runs(context, access, layout);
  const int width = runs.width * static_cast<int>(lanes.run.size());
  for (const Point& start : runs.starts) {
    const auto get = [&](Value value) { return context.values.get(value, layout).at(start); };
    Regs coordinates;
    for (const Value coordinate : lanes.coordinates) coordinates.push_back(get(coordinate));
    const Reg mine =
        builder.both(context.is_inside(layout, start), once ? context.is_first_copy(layout) : builder.boolean(true));
    Instruction instruction{.inputs = builder.pack(is_gather ? Regs(width, context.values.scalar(operands.data))
                                                             : stored_by(context, lanes.run, runs, layout, start)),
                            .guard = builder.both(mine, get(operands.mask)),
                            .offset = lanes.offset * size_of(parameter.dtype)};
    instruction.inputs.insert(instruction.inputs.begin(), pointer_at(context, access, coordinates, lanes.offset_type));
    if (access.code == Opcode::scatter) {
      instruction.code = Code::store_global;
      instruction.atomic = repeats || parameter.kind == ParameterKind::atomic;
      builder.emit(std::move(instruction));
      continue;
    }
    instruction.code = is_gather ? Code::load_global : Code::atomic_global;
    instruction.combine = how;
    instruction.read_only = parameter.kind == ParameterKind::ref;
    instruction.atomic = is_atomic;
    if (operands.expected != ir::no_value) instruction.inputs.push_back(builder.pack({get(operands.expected)}).front());
    const Regs old =
        builder.unpack(builder.emit(std::move(instruction), ThreadBuilder::packed_types(parameter.dtype, width)),
                       parameter.dtype, width);
    for (int i = 0; i < width; ++i) {
      results[i / runs.width].regs[layout.find_register(runs.element(start, i % runs.width))] =
          is_gather ? old[i] : builder.select(get(operands.mask), old[i], builder.constant(parameter.dtype, 0));
    }
  }
  if (once && is_used && layout.copy_mask() != 0) return exchange(context, results, layout).front();
  for (std::size_t i = 0; i < results.size(); ++i) context.loaded_in_runs[lanes.run[i]] = std::move(results[i]);
  return context.loaded_in_runs.at(&access);
}

}  // namespace safetile::detail::gpu
