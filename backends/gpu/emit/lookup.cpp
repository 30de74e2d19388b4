#include "backends/gpu/emit/lookup.hpp"

#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

SharedTile spill(Context& context, const Op& op) {
  const ir::Type& type = context.analysis.type(op.operands[0]);
  SharedTile tile = context.allocate(SharedLayout::row_major(type.shape, size_of(type.dtype)));
  write_shared(context, tile, context.values.get(op.operands[0], context.layouts.inputs.at(&op)));
  return tile;
}

Reg address_of(ThreadBuilder& builder, const SharedTile& tile, Reg position) {
  return builder.add(tile.base,
                     builder.with(Opcode::mul, builder.cast(position, DType::u32), tile.layout.element_bytes()));
}

}  // namespace

std::vector<RegisterTile> emit_extract(Context& context, const Op& op) {
  ThreadBuilder& builder = context.builder;
  const DType dtype = context.analysis.type(op.result()).dtype;
  const SharedTile tile = spill(context, op);
  context.mark(tile, false);
  std::vector<RegisterTile> results;
  for (const Layout& layout : context.layouts.values[op.result()].computed) {
    const RegisterTile& positions = context.values.get(op.operands[1], layout);
    RegisterTile& result = results.emplace_back(RegisterTile{layout, {}});
    for (const Point& point : layout.registers()) {
      const Regs stored = builder.emit({.code = Code::load_shared,
                                        .inputs = {address_of(builder, tile, positions.at(point))},
                                        .guard = context.is_inside(layout, point)},
                                       ThreadBuilder::packed_types(dtype, 1));
      result.regs.push_back(builder.cast(stored.front(), dtype));
    }
  }
  return results;
}

std::vector<RegisterTile> emit_insert(Context& context, const Op& op) {
  ThreadBuilder& builder = context.builder;
  const SharedTile tile = spill(context, op);
  const Layout& layout = context.layouts.updates.at(&op);
  const Combine how = op.attributes.combine;
  context.mark(tile, true);
  for (const Point& point : layout.registers()) {
    const auto operand = [&](int index) { return context.values.get(op.operands[index], layout).at(point); };
    const Reg mine = builder.both(context.is_first_copy(layout), context.is_inside(layout, point));
    builder.emit({.code = how == Combine::exchange ? Code::store_shared : Code::atomic_shared,
                  .inputs = {address_of(builder, tile, operand(1)), builder.pack({operand(2)}).front()},
                  .guard = builder.both(mine, operand(3)),
                  .combine = how,
                  .atomic = true});
  }
  std::vector<RegisterTile> results;
  for (const Layout& wanted : context.layouts.values[op.result()].computed) {
    results.push_back(read_shared(context, tile, wanted, context.analysis.type(op.result()).dtype));
  }
  return results;
}

}  // namespace safetile::detail::gpu
