#include "backends/gpu/emit/indexed_access.hpp"

#include <algorithm>

#include "backends/gpu/emit/addressing.hpp"
#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

// Raw pointers may overlap, so they share one resource.
int resource_of(const ir::Function& function, int parameter) {
  const std::vector<Parameter>& all = function.parameters;
  return all[parameter].raw ? static_cast<int>(std::ranges::find_if(all, &Parameter::raw) - all.begin()) : parameter;
}

}  // namespace

RegisterTile emit_indexed_access(Context& context, const Op& access, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  const ir::IndexedAccess operands = ir::IndexedAccess::of(access);
  const Parameter& parameter = parameter_of(context, access);
  const Combine how = access.attributes.combine;
  const bool is_gather = access.code == Opcode::gather;
  const bool is_used = !access.results.empty() && context.analysis.use_count(access.result()) > 0;
  // Another program may change an Atomic between two threads' reads, and copies of an element must agree.
  const bool is_atomic = ir::is_atomic_access(context.analysis.function, access);
  const bool once = !is_gather || is_atomic;
  if (parameter.kind != ParameterKind::ref) {
    const bool commutes =
        access.code == Opcode::atomic && !is_used && how != Combine::exchange && how != Combine::compare_exchange;
    builder.emit(hazard(resource_of(context.analysis.function, access.attributes.parameter), !is_gather,
                        commutes ? context.pattern_number({static_cast<int>(how)}) : 0));
  }

  RegisterTile result{layout, Regs(layout.register_count())};
  const Runs runs(context, access, layout);
  for (const Point& start : runs.starts) {
    const auto get = [&](Value value) { return context.values.get(value, layout).at(start); };
    Reg element = builder.constant(context.offset_type(), 0);
    for (int axis = 0; axis < parameter.rank; ++axis) {
      element = builder.add(element, distance(context, access, axis, get(operands.indices[axis])));
    }
    const Reg mine =
        builder.both(context.is_inside(layout, start), once ? context.is_first_copy(layout) : builder.boolean(true));
    Instruction instruction{
        .inputs = builder.pack(is_gather ? Regs(runs.width, context.values.scalar(operands.data))
                                         : runs.of(context.values.get(operands.data, layout), start)),
        .guard = builder.both(mine, get(operands.mask))};
    instruction.inputs.insert(instruction.inputs.begin(), pointer_to(context, access, element));
    if (access.code == Opcode::scatter) {
      instruction.code = Code::store_global;
      instruction.atomic = true;
      builder.emit(std::move(instruction));
      continue;
    }
    instruction.code = is_gather ? Code::load_global : Code::atomic_global;
    instruction.combine = how;
    instruction.read_only = parameter.kind == ParameterKind::ref;
    instruction.atomic = is_atomic;
    if (operands.expected != ir::no_value) instruction.inputs.push_back(builder.pack({get(operands.expected)}).front());
    const Regs old =
        builder.unpack(builder.emit(std::move(instruction), ThreadBuilder::packed_types(parameter.dtype, runs.width)),
                       parameter.dtype, runs.width);
    for (int i = 0; i < runs.width; ++i) {
      result.regs[layout.find_register(runs.element(start, i))] =
          is_gather ? old[i] : builder.select(get(operands.mask), old[i], builder.constant(parameter.dtype, 0));
    }
  }
  return once && is_used && layout.copy_mask() != 0 ? exchange(context, {result}, layout).front() : result;
}

}  // namespace safetile::detail::gpu
