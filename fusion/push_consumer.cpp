#include <algorithm>

#include "fusion/emitter.hpp"
#include "fusion/rules.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::fusion {
namespace {

/// The consumer's outputs as views of the shape of `stored`, and formulas by its coordinates. `read` is that tensor as
/// the consumer's coordinates find it.
std::vector<Output> reshaped_outputs(const Pair& pair, const View& stored, const View& read) {
  Formulas& formulas = pair.formulas;
  const Exprs& coordinates = formulas.coordinates(stored);
  const std::optional<Exprs> position = formulas.position(read, formulas.address(stored, coordinates));
  std::vector<Output> outputs;
  for (const Output& output : pair.consumer.description.outputs) {
    const std::optional<View> view =
        position && output.view.layout.extents == read.layout.extents
            ? formulas.view_with(output.view, formulas.address(output.view, *position), coordinates)
            : std::nullopt;
    if (!view) throw Refusal{Reason::form, "its output cannot be cut into the producer's tiles"};
    outputs.push_back({*view, formulas.at(output.value, output.view, *position)});
    for (const Expr node : nodes_of({outputs.back().value})) {
      if (node->kind == Kind::load && formulas.view_of(node).overlaps(stored) &&
          formulas.address(node) != formulas.address(stored, coordinates))
        throw Refusal{Reason::form, "it reads more than one of the producer's elements for each of its own"};
    }
  }
  return outputs;
}

ir::BlockAccess moved_to(ir::Builder& builder, ir::BlockAccess access, int mut) {
  for (int axis = 0; ir::AxisMap& map : access.axes) {
    const ir::Op* const high = builder.defined_by(map.high, Opcode::owned_extent);
    if (high != nullptr) map.high = builder.query(Opcode::owned_extent, mut, axis);
    ++axis;
  }
  access.data = ir::no_value;
  return access;
}

Stage push_at(const Pair& pair, int stored, const std::vector<Output>& outputs) {
  Stage stage = pair.producer.stage;
  const View view = stage.view(stored);
  const Exprs& coordinates = pair.formulas.coordinates(view);
  ir::Builder builder(stage.function);
  ir::rewrite(builder, [&](ir::Op& op) -> std::optional<ir::Values> {
    if (op.code != Opcode::store || op.attributes.parameter != stored) return std::nullopt;
    const ir::BlockAccess access = ir::BlockAccess::of(op);
    const ir::Shape shape = builder.shape(access.data);
    Emitter emitter(pair.formulas, stage, builder);
    for (int axis = 0; axis < view.layout.rank; ++axis) {
      ir::Value offset = access.axes[axis].origin;
      if ((stage.operands[stored].partition.cyclic_axes >> axis & 1) != 0)
        offset = builder.mul(offset, builder.query(Opcode::owned_step, stored, axis));
      const ir::Value origin = builder.add(builder.query(Opcode::owned_origin, stored, axis), offset);
      emitter.add_axis(coordinates[axis], origin, shape[axis]);
    }
    emitter.provide(view, coordinates, [&] { return as_stored(builder, access.data); });
    std::vector<int> muts;
    Exprs values;
    for (const Output& output : outputs) {
      const bool is_in_place = output.view.rearranges(view) && pair.formulas.address(output.view, coordinates) ==
                                                                   pair.formulas.address(view, coordinates);
      const int mut = muts.emplace_back(is_in_place ? stored : stage.add_twin(stored, output.view));
      emitter.provide(output.view, coordinates,
                      [&, mut] { return load_from(builder, mut, moved_to(builder, access, mut)); });
      values.push_back(output.value);
    }
    const ir::Values results = emitter.emit(values);
    if (std::ranges::count(muts, stored) == 0) store_to(builder, stored, access, access.data);
    for (std::size_t i = 0; i < muts.size(); ++i)
      store_to(builder, muts[i], moved_to(builder, access, muts[i]), results[i]);
    return ir::Values{};
  });
  finish(stage);
  return stage;
}

}  // namespace

Stage push_consumer(const Pair& pair) {
  const Description& consumer = pair.consumer.description;
  if (consumer.obstacle) throw Refusal(*consumer.obstacle);
  const std::vector<Site>& sites = pair.producer.description.sites;
  for (auto store = sites.begin(); store != sites.end(); ++store) {
    const auto has_tensor = [&](const Site& site) { return site.parameter == store->parameter; };
    const auto is_in_way = [&](const Site& site) {
      return has_tensor(site) && &site != &*store &&
             (site.code == Opcode::store || site.code == Opcode::scatter || !site.sees_initial);
    };
    if (store->code != Opcode::store || !store->covers || !store->origin || std::ranges::any_of(sites, is_in_way))
      continue;
    const View& stored = pair.producer.stage.view(store->parameter);
    if (const std::optional<View> read = as_read_by(pair.formulas, consumer.outputs, stored))
      return push_at(pair, store->parameter, reshaped_outputs(pair, stored, *read));
  }
  throw Refusal{Reason::form, "it does not read each of the producer's elements once"};
}

}  // namespace safetile::detail::fusion
