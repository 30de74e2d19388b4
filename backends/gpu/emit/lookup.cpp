#include "backends/gpu/emit/lookup.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

SharedTile spill_operand(Context& context, const Op& op) {
  return spill(context, context.values.get(op.operands[0], context.layouts.inputs.at(&op)));
}

Reg address_of(ThreadBuilder& builder, const SharedTile& tile, Reg position) {
  return builder.add(tile.base,
                     builder.with(Opcode::mul, builder.cast(position, DType::u32), tile.layout.element_bytes()));
}

// Where the threads find one register of an extract: in the same register of the lane whose number differs by `flip`.
struct Source {
  Point point;
  int flip;
  friend bool operator==(const Source&, const Source&) = default;
};

std::optional<Source> find_source(const std::vector<Bits>& positions, const Layout& from, const Layout& to,
                                  const Point& point, BlockShape block) {
  const std::vector<int> strides = ir::row_major_strides(to.shape());
  std::optional<Source> common;
  for (int thread = 0; thread < block.threads(); ++thread) {
    const Point wanted = point + select_bases(to.threads(), thread);
    if (!std::ranges::equal(to.shape(), std::span(wanted).first(strides.size()), std::greater{})) continue;
    auto position = static_cast<int>(positions[std::inner_product(strides.begin(), strides.end(), wanted.begin(), 0)]);
    Source source{{}, 0};
    for (int axis = static_cast<int>(from.shape().size()) - 1; axis >= 0; position /= from.shape()[axis--]) {
      source.point[axis] = position % from.shape()[axis];
    }
    for (int bit = 0; bit < block.bits(); ++bit) {
      const Basis basis = from.threads()[bit];
      if (basis.is_copy()) continue;
      source.flip |= (((source.point[basis.axis] & basis.step) != 0 ? 1 << bit : 0) ^ thread) & 1 << bit;
      source.point[basis.axis] &= ~basis.step;
    }
    if (source.flip >= block.lanes() || (common && source != *common)) return std::nullopt;
    common = source;
  }
  return common;
}

// An extract at fixed positions, if register moves and shuffles can do it.
std::optional<std::vector<RegisterTile>> extract_within_warps(Context& context, const Op& op) {
  const std::vector<Bits>* positions = context.analysis.fixed_positions(op);
  if (positions == nullptr) return std::nullopt;
  const RegisterTile& tile = context.values.get(op.operands[0], context.layouts.inputs.at(&op));
  std::vector<RegisterTile> results;
  for (const Layout& layout : context.layouts.values[op.result()].computed) {
    RegisterTile& result = results.emplace_back(RegisterTile{layout, {}});
    for (const Point& point : layout.registers()) {
      const std::optional<Source> source = find_source(*positions, tile.layout, layout, point, context.choice.block);
      if (!source) return std::nullopt;
      result.regs.push_back(context.builder.shuffle_xor(tile.at(source->point), source->flip));
    }
  }
  return results;
}

}  // namespace

SharedTile spill(Context& context, const RegisterTile& source) {
  SharedTile tile =
      context.allocate(SharedLayout::row_major(source.layout.shape(), size_of(context.builder.dtype(source.regs[0]))));
  write_shared(context, tile, source);
  return tile;
}

std::vector<RegisterTile> emit_extract(Context& context, const Op& op) {
  if (std::optional<std::vector<RegisterTile>> moved = extract_within_warps(context, op)) return std::move(*moved);
  ThreadBuilder& builder = context.builder;
  const DType dtype = context.analysis.type(op.result()).dtype;
  const SharedTile tile = spill_operand(context, op);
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

void insert_into(Context& context, const Op& op, const SharedTile& tile) {
  ThreadBuilder& builder = context.builder;
  const Layout& layout = context.layouts.updates.at(&op);
  const Combine how = op.attributes.combine;
  builder.emit(hazard(tile.resource, true, how == Combine::add ? context.pattern_number({static_cast<int>(how)}) : 0));
  for (const Point& point : layout.registers()) {
    const auto operand = [&](int index) { return context.values.get(op.operands[index], layout).at(point); };
    const Reg mine = builder.both(context.is_first_copy(layout), context.is_inside(layout, point));
    builder.emit({.code = how == Combine::exchange ? Code::store_shared : Code::atomic_shared,
                  .inputs = {address_of(builder, tile, operand(1)), builder.pack({operand(2)}).front()},
                  .guard = builder.both(mine, operand(3)),
                  .combine = how,
                  .atomic = true});
  }
}

std::vector<RegisterTile> emit_insert(Context& context, const Op& op) {
  const SharedTile tile = spill_operand(context, op);
  insert_into(context, op, tile);
  std::vector<RegisterTile> results;
  for (const Layout& wanted : context.layouts.values[op.result()].computed) {
    results.push_back(read_shared(context, tile, wanted, context.analysis.type(op.result()).dtype));
  }
  return results;
}

}  // namespace safetile::detail::gpu
