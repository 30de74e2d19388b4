#include <safetile/element.hpp>

#include <algorithm>
#include <map>

#include "fusion/emitter.hpp"
#include "fusion/rules.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::fusion {
namespace {

/// One tile that holds those of several loads.
struct Halo {
  std::size_t first;                                           ///< The site of the first of them.
  std::map<std::size_t, std::vector<std::int64_t>> offsets{};  ///< Of each from the first, by its site.
  std::vector<std::int64_t> low{};
  ir::Shape shape{};
  ir::Value elements = ir::no_value;
};

class Puller {
 public:
  explicit Puller(const Pair& pair)
      : pair_(pair), formulas_(pair.formulas), sites_(pair.consumer.description.sites), stage_(pair.consumer.stage) {
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      const Site& site = sites_[i];
      const bool reads = ir::info(site.code).effect == ir::Effect::read || site.code == Opcode::atomic;
      const Expr contents = reads || !overwrites(site) ? pair.contents(stage_.view(site.parameter)) : nullptr;
      if (contents == nullptr) continue;
      if (stage_.is_written(site.parameter) && (!overwrites(site) || !site.sees_initial))
        throw Refusal{Reason::form, "it updates the producer's output in place"};
      contents_[i] = contents;
    }
    for (const Output& output : pair.produced()) {
      if (pair.keeps(output.view)) choose_store(output.view);
    }
  }

  void share_halos() {
    for (const auto& [i, contents] : contents_) {
      const auto joins = [&, site = i](Halo& halo) { return join(halo, site); };
      if (!sites_[i].origin || stores_.contains(i) || stage_.is_mut(sites_[i].parameter)) continue;
      if (std::ranges::none_of(halos_, joins)) joins(halos_.emplace_back(Halo{i}));
    }
    std::erase_if(halos_, [](const Halo& halo) { return halo.offsets.size() < 2; });
    if (halos_.empty()) throw Refusal{Reason::form, "no tiles that it loads are neighbours"};
  }

  Stage run() {
    std::size_t next = 0;
    ir::rewrite(builder_, [&](ir::Op& op) -> std::optional<ir::Values> {
      if (!is_access(op)) return std::nullopt;
      const std::size_t site = next++;
      if (!contents_.contains(site)) return std::nullopt;
      const ir::Value elements = op.code == Opcode::gather ? gathered(op, site) : loaded(op, site);
      return ir::Values{padded_like(builder_, op, sites_[site], elements)};
    });
    finish(stage_);
    return std::move(stage_);
  }

 private:
  bool overwrites(const Site& site) const { return pair_.consumer.description.touches[site.parameter].covers; }

  // A load that meets each element once can store it too, if each program's share is a tile or whole rows.
  void choose_store(const View& output) {
    for (const auto& [i, contents] : contents_) {
      const Site& site = sites_[i];
      const View view = stage_.view(site.parameter);
      if (!site.covers || !site.origin || stage_.is_written(site.parameter) || !view.rearranges(output)) continue;
      Parameter mut{.kind = ParameterKind::mut, .dtype = view.dtype, .rank = view.layout.rank};
      Operand operand{.view = view, .partition = {.is_along = true}};
      bool is_tiled = true;
      for (int axis = 0; axis < mut.rank; ++axis) {
        const Exprs& programs = pair_.consumer.description.programs;
        const Expr origin = (*site.origin)[axis];
        const auto program = std::ranges::find_if(programs, [&](Expr id) { return origin->depends_on(id); });
        const bool is_cut = program != programs.end();
        is_tiled = is_tiled && (!is_cut || origin == formulas_.mul(*program, formulas_.index(site.shape[axis])));
        mut.extents[axis] = is_cut ? site.shape[axis] : dyn;
        operand.partition.grid_axis[axis] = static_cast<std::int8_t>(is_cut ? program - programs.begin() : -1);
      }
      if (!is_tiled) continue;
      stores_[i] = stage_.add(mut, operand);
      return;
    }
    throw Refusal{Reason::form, "the producer's output is no temporary, and the consumer's tiles do not partition it"};
  }

  bool join(Halo& halo, std::size_t index) {
    const Site& first = sites_[halo.first];
    const Site& site = sites_[index];
    if (site.parameter != first.parameter || site.block != first.block || site.shape != first.shape) return false;
    std::vector<std::int64_t> offsets;
    for (std::size_t axis = 0; axis < site.shape.size(); ++axis) {
      const Expr distance = formulas_.sub((*site.origin)[axis], (*first.origin)[axis]);
      if (distance->kind != Kind::constant || std::abs(distance->number) > site.shape[axis] / 2 + 1) return false;
      offsets.push_back(distance->number);
    }
    halo.low.resize(offsets.size());
    if (halo.shape.empty()) halo.shape = site.shape;
    for (std::size_t axis = 0; axis < offsets.size(); ++axis) {
      const std::int64_t end = std::max(halo.low[axis] + halo.shape[axis], offsets[axis] + site.shape[axis]);
      halo.low[axis] = std::min(halo.low[axis], offsets[axis]);
      halo.shape[axis] = static_cast<int>(end - halo.low[axis]);
    }
    halo.offsets[index] = std::move(offsets);
    return true;
  }

  ir::Value in_tensor(int parameter, int axis, ir::Value index) {
    if (!stage_.is_mut(parameter)) return index;
    const ir::Value step = builder_.query(Opcode::owned_step, parameter, axis);
    return builder_.add(builder_.mul(index, step), builder_.query(Opcode::owned_origin, parameter, axis));
  }

  ir::Value at_indices(std::size_t site, ir::Values indices) {
    const int parameter = sites_[site].parameter;
    for (int axis = 0; ir::Value& index : indices)
      index = builder_.broadcast(in_tensor(parameter, axis++, index), sites_[site].shape);
    Emitter emitter(formulas_, stage_, builder_);
    emitter.set_indices(formulas_.coordinates(stage_.view(parameter)), indices, sites_[site].shape);
    return emitter.emit({contents_.at(site)})[0];
  }

  ir::Value gathered(const ir::Op& op, std::size_t site) { return at_indices(site, ir::IndexedAccess::of(op).indices); }

  ir::Value loaded(const ir::Op& op, std::size_t index) {
    const Site& site = sites_[index];
    const ir::BlockAccess access = ir::BlockAccess::of(op);
    if (!site.origin) {
      ir::Values indices;
      for (int axis = 0; const ir::AxisMap& map : access.axes)
        indices.push_back(builder_.add(builder_.mul(builder_.iota(site.shape, axis++), map.step), map.origin));
      return at_indices(index, indices);
    }
    const auto halo = std::ranges::find_if(halos_, [&](const Halo& some) { return some.offsets.contains(index); });
    if (halo == halos_.end()) return computed(access, index, std::vector<std::int64_t>(site.shape.size()), site.shape);
    if (halo->first == index) halo->elements = computed(access, index, halo->low, halo->shape);
    const std::vector<int> strides = ir::row_major_strides(halo->shape);
    ir::Value positions = builder_.index(0);
    for (int axis = 0; axis < std::ssize(strides); ++axis) {
      const ir::Value offset = builder_.index(halo->offsets.at(index)[axis] - halo->low[axis]);
      const ir::Value along = builder_.add(builder_.iota(site.shape, axis), offset);
      positions = builder_.add(positions, builder_.mul(along, builder_.index(strides[axis])));
    }
    return builder_.extract(builder_.reshape(halo->elements, {static_cast<int>(ir::element_count(halo->shape))}),
                            positions);
  }

  ir::Value computed(const ir::BlockAccess& access, std::size_t index, const std::vector<std::int64_t>& offsets,
                     const ir::Shape& shape) {
    const int parameter = sites_[index].parameter;
    const View view = stage_.view(parameter);
    const Exprs& coordinates = formulas_.coordinates(view);
    Emitter emitter(formulas_, stage_, builder_);
    for (int axis = 0; axis < view.layout.rank; ++axis) {
      const ir::Value origin = in_tensor(parameter, axis, access.axes[axis].origin);
      emitter.add_axis(coordinates[axis], builder_.add(origin, builder_.index(offsets[axis])), shape[axis]);
    }
    if (stage_.is_mut(parameter))
      emitter.provide(view, coordinates, [&] { return load_from(builder_, parameter, access); });
    if (!stores_.contains(index)) return emitter.emit({contents_.at(index)})[0];
    const int mut = stores_.at(index);
    ir::BlockAccess own = own_tile(builder_, mut, shape);
    for (int axis = 0; axis < view.layout.rank; ++axis) {
      if (stage_.parameter(mut).extents[axis] == dyn) own.axes[axis].origin = access.axes[axis].origin;
    }
    emitter.provide(view, coordinates, [&] { return load_from(builder_, mut, own); });
    const ir::Value elements = emitter.emit({contents_.at(index)})[0];
    store_to(builder_, mut, own, elements);
    return elements;
  }

  const Pair& pair_;
  Formulas& formulas_;
  const std::vector<Site>& sites_;
  Stage stage_;
  ir::Builder builder_{stage_.function};
  std::map<std::size_t, Expr> contents_;  // By the site that reads them, as are the Muts below.
  std::map<std::size_t, int> stores_;
  std::vector<Halo> halos_;
};

}  // namespace

ir::Value padded_like(ir::Builder& builder, const ir::Op& load, const Site& site, ir::Value elements) {
  if (site.is_whole) return elements;
  ir::Value exists = load.operands.back();
  if (load.code == Opcode::load) {
    for (int axis = 0; const ir::AxisMap& map : ir::BlockAccess::of(load).axes) {
      const ir::Value index = builder.add(builder.mul(builder.iota(site.shape, axis++), map.step), map.origin);
      exists = builder.both(exists, builder.within(index, map.low, map.high));
    }
  }
  return builder.select(exists, elements, load.operands[load.operands.size() - 2]);
}

Stage pull_producer(const Pair& pair, bool shares_halos) {
  Puller puller(pair);
  if (shares_halos) puller.share_halos();
  return puller.run();
}

}  // namespace safetile::detail::fusion
