// A load becomes a block if its view, or another view of the same memory, has an axis for each axis of the tile.
#include <algorithm>

#include "fusion/emitter.hpp"

namespace safetile::detail::fusion {

Emitter::Tile Emitter::load(Expr formula) {
  const View& view = formulas_.view_of(formula);
  const Expr address = formulas_.address(formula);
  for (const Source& source : sources_) {
    if (source.storage == view.storage && source.dtype == view.dtype && source.address == address)
      return whole(source.read());
  }
  if (auto tile = load_block(view, {formula->args.begin(), formula->args.end() - 1}, formula->args.back()))
    return *tile;
  if (address == nullptr) return gather(formula);
  Linear offset = Linear::of(address);
  Exprs atoms;
  for (const auto& [atom, factor] : offset.terms) atoms.push_back(atom);
  std::ranges::sort(atoms, std::greater(), [&](Expr atom) { return offset.terms[atom]; });
  const std::optional<View> other = formulas_.view_with(view, address, atoms);
  const std::optional<Tile> tile = other ? load_block(*other, atoms, formula->args.back()) : std::nullopt;
  return tile ? *tile : gather(formula);
}

std::optional<Emitter::Tile> Emitter::load_block(const View& view, const Exprs& indices, Expr padding) {
  Exprs along;  // For each axis of the view, the variable that runs along it, or null.
  for (const Expr index : indices) {
    Expr runner = nullptr;
    for (const auto& [atom, factor] : Linear::of(index).terms) {
      if (axes_of(atom).empty()) continue;
      if (runner != nullptr || span_of(atom) == nullptr || factor < 0 || std::ranges::count(along, atom) > 0)
        return std::nullopt;
      runner = atom;
    }
    along.push_back(runner);
  }
  const int parameter = stage_.add_reference(view);
  ir::BlockAccess access{{}, tile_of(padding).value, builder_.broadcast(builder_.boolean(true), shape_of(along))};
  for (int axis = 0; axis < view.layout.rank; ++axis) {
    Linear rest = Linear::of(indices[axis]);
    const Expr runner = along[axis];
    const ir::Value step = builder_.index(runner != nullptr ? rest.terms.extract(runner).mapped() : 1);
    ir::Value origin = sum_of(rest).value;
    if (runner != nullptr) origin = builder_.add(builder_.mul(span_of(runner)->origin, step), origin);
    access.axes.push_back({origin, step, builder_.index(0), builder_.query(Opcode::extent, parameter, axis)});
  }
  std::erase(along, nullptr);
  return Tile{builder_.reshape(load_from(builder_, parameter, access), shape_of(along)), along};
}

Emitter::Tile Emitter::gather(Expr formula) {
  const View& view = formulas_.view_of(formula);
  const int parameter = stage_.add_reference(view);
  const Exprs axes = axes_of(formula);
  ir::IndexedAccess access{{}, tile_of(formula->args.back()).value, builder_.boolean(true)};
  for (int axis = 0; axis < view.layout.rank; ++axis) {
    const ir::Value index = access.indices.emplace_back(arrange(tile_of(formula->args[axis]), axes));
    access.mask = builder_.both(
        access.mask, builder_.within(index, builder_.index(0), builder_.query(Opcode::extent, parameter, axis)));
  }
  return {builder_.make({.code = Opcode::gather, .operands = access.operands(), .attributes = {.parameter = parameter}},
                        {view.dtype, shape_of(axes)}),
          axes};
}

}  // namespace safetile::detail::fusion
