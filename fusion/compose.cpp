// Fusion of formulas alone, for which a new kernel is then written.
#include <algorithm>

#include "fusion/emitter.hpp"
#include "fusion/rules.hpp"

namespace safetile::detail::fusion {

bool Pair::keeps(const View& view) const { return std::ranges::count(kept, view) > 0; }

const std::vector<Output>& Pair::produced() const {
  if (producer.description.obstacle) throw Refusal(*producer.description.obstacle);
  return producer.description.outputs;
}

Expr Pair::contents(const View& view) const {
  for (const Output& output : produced()) {
    if (!output.view.overlaps(view)) continue;
    const Exprs& coordinates = formulas.coordinates(view);
    const auto position =
        output.view == view ? coordinates : formulas.position(output.view, formulas.address(view, coordinates));
    if (!position || view.dtype != output.view.dtype)
      throw Refusal{Reason::form, "it reads a view that the producer writes only in part"};
    const bool may_contract = ir::accepts(ir::Domain::real, view.dtype);
    return formulas.at(may_contract ? formulas.apply(Opcode::settle, {output.value}) : output.value, output.view,
                       *position);
  }
  return nullptr;
}

std::optional<View> as_read_by(Formulas& formulas, const std::vector<Output>& readers, const View& target) {
  for (const Output& reader : readers) {
    for (const Expr node : nodes_of({reader.value})) {
      const Expr address = node->kind == Kind::load ? formulas.address(node) : nullptr;
      if (address == nullptr || !formulas.view_of(node).overlaps(target)) continue;
      const std::optional<View> view = formulas.view_with(target, address, formulas.coordinates(reader.view));
      if (view && view->rearranges(target)) return view;
    }
  }
  return std::nullopt;
}

std::vector<Output> compose(const Pair& pair) {
  Formulas& formulas = pair.formulas;
  const Description& consumer = pair.consumer.description;
  if (consumer.obstacle) throw Refusal(*consumer.obstacle);
  if (consumer.outputs.empty()) throw Refusal{Reason::form, "it writes nothing"};
  const View& space = consumer.outputs.front().view;
  std::vector<Output> outputs;
  const auto add = [&](const View& view, Expr value) {
    if (view.layout.extents != space.layout.extents) throw Refusal{Reason::form, "their outputs differ in shape"};
    outputs.push_back({view, value});
  };
  for (const Output& output : consumer.outputs) {
    // A load that has been replaced is not looked at again, so those of the producer still see the old elements.
    Substitution loads;
    for (const Expr node : nodes_of({output.value})) loads[node] = nullptr;
    for (auto& [node, changed] : loads) {
      Exprs args = node->args;
      for (Expr& arg : args) arg = loads.at(arg);
      const Expr contents = node->kind == Kind::load ? pair.contents(formulas.view_of(node)) : nullptr;
      changed = contents == nullptr
                    ? formulas.with_args(node, args)
                    : formulas.select(formulas.is_inside(formulas.view_of(node), args),
                                      formulas.at(contents, formulas.view_of(node), {args.begin(), args.end() - 1}),
                                      args.back());
    }
    add(output.view, loads.at(output.value));
  }
  for (const Output& output : pair.produced()) {
    if (!pair.keeps(output.view)) continue;
    const View view = as_read_by(formulas, consumer.outputs, output.view).value_or(output.view);
    add(view, pair.contents(view));
  }
  return outputs;
}

Exprs on_first_coordinates(Formulas& formulas, const std::vector<Output>& outputs) {
  Exprs values;
  for (const Output& output : outputs)
    values.push_back(formulas.at(output.value, output.view, formulas.coordinates(outputs.front().view)));
  return values;
}

Stage generate(Formulas& formulas, const std::vector<Output>& outputs, const Exprs& values, const ir::Shape& tile,
               int keys, Location where) {
  Stage stage{.function = {.name = "", .location = where, .parameters = {}, .types = {}, .checks = {}, .body = {}}};
  const View& space = outputs.front().view;
  const Exprs& coordinates = formulas.coordinates(space);
  stage.tiling.rank = space.layout.rank;
  for (int axis = 0; axis < space.layout.rank; ++axis)
    stage.tiling.grid[axis] = (space.layout.extents[axis] + tile[axis] - 1) / tile[axis];

  ir::Builder builder(stage.function);
  builder.set_location(where);
  builder.open();
  Emitter emitter(formulas, stage, builder, keys);
  for (const Output& output : outputs) {
    Parameter parameter{.kind = ParameterKind::mut, .dtype = output.view.dtype, .rank = space.layout.rank};
    std::ranges::copy(tile, parameter.extents.begin());
    const int mut = stage.add(parameter, {.view = output.view});
    emitter.provide(output.view, coordinates,
                    [&, mut] { return load_from(builder, mut, own_tile(builder, mut, tile)); });
  }
  for (int axis = 0; axis < space.layout.rank; ++axis)
    emitter.add_axis(coordinates[axis], builder.query(Opcode::owned_origin, 0, axis), tile[axis]);
  for (int mut = 0; const ir::Value value : emitter.emit(values)) {
    store_to(builder, mut, own_tile(builder, mut, tile), value);
    ++mut;
  }
  stage.function.body = builder.close();
  finish(stage);
  return stage;
}

}  // namespace safetile::detail::fusion
