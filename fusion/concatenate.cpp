#include <algorithm>
#include <map>

#include "fusion/rules.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::fusion {
namespace {

/// Appends another stage's kernel, for the programs of its own grid alone.
void append(Stage& whole, ir::Builder& builder, const Stage& part) {
  ir::Function& function = whole.function;
  const auto first = static_cast<ir::Value>(function.types.size());
  function.types.insert(function.types.end(), part.function.types.begin(), part.function.types.end());
  std::vector<int> parameters;
  for (int i = 0; i < part.parameter_count(); ++i) parameters.push_back(whole.add(part.parameter(i), part.operands[i]));
  ir::Block body = part.function.body;
  ir::substitute(body, [&](ir::Value value) { return value + first; });
  ir::walk(body, [&](ir::Op& op) {
    if (op.attributes.parameter >= 0) op.attributes.parameter = parameters[op.attributes.parameter];
    for (ir::Value& result : op.results) result += first;
    for (ir::Block& region : op.regions) {
      for (ir::Value& argument : region.arguments) argument += first;
    }
  });
  if (part.tiling.grid == whole.tiling.grid) {
    for (ir::Op& op : body.ops) builder.append(std::move(op));
    return;
  }
  if (std::ranges::any_of(part.operands, [](const Operand& operand) { return operand.partition.cyclic_axes != 0; }))
    throw Refusal{Reason::form, "a cyclic partition depends on its grid"};
  ir::Value is_own = builder.boolean(true);
  for (int axis = 0; axis < max_rank; ++axis) {
    const std::int64_t programs = part.tiling.grid[axis];
    if (programs != whole.tiling.grid[axis])
      is_own = builder.both(is_own, builder.less(builder.query(Opcode::program_id, -1, axis), builder.index(programs)));
  }
  builder.append({.code = Opcode::branch, .operands = {is_own}, .regions = {std::move(body), {}}});
}

/// For each load of what the producer wrote, by its site: the one store that had the same tile.
std::map<std::size_t, std::size_t> find_stores(const Stage& stage, const std::vector<Site>& sites,
                                               std::size_t first_read) {
  std::map<std::size_t, std::size_t> stores;
  for (std::size_t read = first_read; read < sites.size(); ++read) {
    for (std::size_t write = 0; write < first_read; ++write) {
      const Site& load = sites[read];
      const Site& store = sites[write];
      if (ir::info(store.code).effect != ir::Effect::write ||
          !stage.view(load.parameter).overlaps(stage.view(store.parameter)))
        continue;
      if (load.code != Opcode::load || stage.is_written(load.parameter) || !store.covers || store.block != 0 ||
          stage.view(load.parameter) != stage.view(store.parameter) || !load.origin || load.origin != store.origin ||
          load.shape != store.shape || !stores.emplace(read, write).second)
        throw Refusal{Reason::form, "it does not load just the tiles that the producer stores"};
    }
  }
  return stores;
}

}  // namespace

Stage concatenate(const Pair& pair) {
  const Stage& first = pair.producer.stage;
  const Stage& second = pair.consumer.stage;
  if (first.options.fast_accumulation != second.options.fast_accumulation ||
      (first.options != second.options && first.options != Options{} && second.options != Options{}))
    throw Refusal{Reason::form, "their options differ"};
  Stage stage{
      .function =
          {.name = "", .location = first.function.location, .parameters = {}, .types = {}, .checks = {}, .body = {}},
      .tiling = {.rank = std::max(first.tiling.rank, second.tiling.rank)},
      .options = first.options == Options{} ? second.options : first.options};
  std::ranges::transform(first.tiling.grid, second.tiling.grid, stage.tiling.grid.begin(), std::ranges::max);
  {
    ir::Builder builder(stage.function);
    builder.open();
    for (const Stage* part : {&first, &second}) append(stage, builder, *part);
    stage.function.body = builder.close();
  }
  const std::vector<Site> sites = describe(pair.formulas, stage).sites;
  const auto stores = find_stores(stage, sites, pair.producer.description.sites.size());
  ir::Values stored;
  ir::Builder builder(stage.function);
  ir::rewrite(builder, [&](ir::Op& op) -> std::optional<ir::Values> {
    if (!is_access(op)) return std::nullopt;
    const std::size_t site = stored.size();
    stored.push_back(op.operands[op.operands.size() - 2]);
    if (!stores.contains(site)) return std::nullopt;
    return ir::Values{padded_like(builder, op, sites[site], as_stored(builder, stored[stores.at(site)]))};
  });
  finish(stage);
  return stage;
}

}  // namespace safetile::detail::fusion
