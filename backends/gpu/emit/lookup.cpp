#include "backends/gpu/emit/lookup.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/lanes/lane_plan.hpp"

namespace safetile::detail::gpu {
namespace {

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

// Whether each element is in the one register of the thread that has its position for a number.
bool numbers_threads(const Layout& layout) {
  const std::vector<int> strides = ir::row_major_strides(layout.shape());
  for (int bit = 0; bit < std::ssize(layout.threads()); ++bit) {
    const Basis basis = layout.threads()[bit];
    if (basis.is_copy() ? 1 << bit < ir::element_count(layout.shape()) : basis.step * strides[basis.axis] != 1 << bit)
      return false;
  }
  return layout.register_count() == 1;
}

// An extract at any positions, if one shuffle can do it.
std::optional<RegisterTile> shuffle_lanes(Context& context, const Op& op, const RegisterTile& tile) {
  if (!context.lanes || context.layouts.values[op.result()].computed != std::vector{tile.layout} ||
      !numbers_threads(tile.layout) || !context.lanes->stays_in_warp(op.operands[1])) {
    return std::nullopt;
  }
  ThreadBuilder& builder = context.builder;
  const Reg position = builder.cast(context.values.get(op.operands[1], tile.layout).regs.front(), DType::i32);
  const Reg lane = builder.with(Opcode::bit_and, position, context.choice.block.lanes() - 1);
  const Reg own = tile.regs.front();
  return RegisterTile{tile.layout,
                      {builder.pure({.code = Code::shuffle_from, .inputs = {own, lane}}, builder.dtype(own))}};
}

}  // namespace

Reg address_of(ThreadBuilder& builder, const SharedTile& tile, Reg position) {
  return builder.add(tile.base,
                     builder.with(Opcode::mul, builder.cast(position, DType::u32), tile.layout.element_bytes()));
}

std::vector<RegisterTile> emit_extract(Context& context, const Op& op) {
  const RegisterTile& source = context.values.get(op.operands[0], context.layouts.inputs.at(&op));
  const bool is_masked = op.operands.size() > 2;
  if (!is_masked) {
    if (std::optional<std::vector<RegisterTile>> moved = extract_within_warps(context, op)) return std::move(*moved);
    if (std::optional<RegisterTile> shuffled = shuffle_lanes(context, op, source)) return {std::move(*shuffled)};
  }
  ThreadBuilder& builder = context.builder;
  const DType dtype = context.analysis.type(op.result()).dtype;
  const SharedTile tile = context.allocate(SharedLayout::row_major(source.layout.shape(), size_of(dtype)));
  write_shared(context, tile, source);
  context.mark(tile, false);
  std::vector<RegisterTile> results;
  for (const Layout& layout : context.layouts.values[op.result()].computed) {
    const RegisterTile& positions = context.values.get(op.operands[1], layout);
    RegisterTile& result = results.emplace_back(RegisterTile{layout, {}});
    for (const Point& point : layout.registers()) {
      Instruction load{.code = Code::load_shared,
                       .inputs = {address_of(builder, tile, positions.at(point))},
                       .guard = context.is_inside(layout, point)};
      if (is_masked) {
        load.inputs.push_back(builder.pack({builder.constant(dtype, 0)}).front());
        load.guard = builder.both(load.guard, context.values.get(op.operands[2], layout).at(point));
      }
      const Regs stored = builder.emit(std::move(load), ThreadBuilder::packed_types(dtype, 1));
      result.regs.push_back(builder.cast(stored.front(), dtype));
    }
  }
  return results;
}

}  // namespace safetile::detail::gpu
