#include "fusion/describe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fusion/elements.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::fusion {
namespace {

class Describer {
 public:
  Describer(Formulas& formulas, const Stage& stage) : formulas_(formulas), stage_(stage), elements_(formulas, stage) {}

  Description run() {
    description_.programs = elements_.programs();
    list(elements_.function().body, {});
    find_stale_reads();
    for (std::size_t i = 0; i < places_.size(); ++i) attempt([&] { locate(description_.sites[i], places_[i]); });
    for (const auto& [read, write] : updates_in_loops_) {
      if (!places_[write].inverse) description_.sites[read].sees_initial = false;
    }
    for (const ir::Op* op : others_) inspect(*op);
    for (int i = 0; i < stage_.parameter_count(); ++i) description_.touches.push_back(touch_of(i));
    try {
      for (int i = 0; i < stage_.parameter_count() && !description_.obstacle; ++i) describe_output(i);
    } catch (const Refusal& refusal) {
      description_.obstacle = refusal;
    }
    if (description_.obstacle) description_.outputs.clear();
    return std::move(description_);
  }

 private:
  struct Place {
    const ir::Op* op;
    std::vector<const ir::Op*> around;
    Exprs lanes{};
    /// Gives the program ids, counters and lanes that reach an element, if just one choice of them does.
    std::optional<Substitution> inverse{};
  };

  template <class Work>
  static bool attempt(const Work& work) {
    try {
      work();
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  void list(const ir::Block& block, std::vector<const ir::Op*> around) {
    const int number = blocks_++;
    for (const ir::Op& op : block.ops) {
      if (is_access(op)) {
        description_.sites.push_back(
            {op.code, op.attributes.parameter, ir::accessed_shape(elements_.function(), op), number});
        places_.push_back({&op, around});
      }
      others_.push_back(&op);
      around.push_back(&op);
      for (const ir::Block& region : op.regions) list(region, around);
      around.pop_back();
    }
  }

  // In a loop that stores, a load is safe only just before the store of the same elements, and only if no other turn
  // has those. That is known once the store has been located.
  void find_stale_reads() {
    std::vector<const ir::Op*> traced;
    ir::walk(stage_.function.body, [&](const ir::Op& op) {
      if (is_access(op)) traced.push_back(&op);
    });
    std::vector<Site>& sites = description_.sites;
    for (std::size_t read = 0; read < sites.size(); ++read) {
      for (std::size_t write = 0; write < sites.size() && stage_.is_written(sites[read].parameter); ++write) {
        if (sites[write].parameter != sites[read].parameter || !is_write(sites[write]) || is_write(sites[read]))
          continue;
        const auto& loops = places_[read].around;
        const bool shares_loop = !loops.empty() && std::ranges::count(places_[write].around, loops.front()) > 0;
        const ir::Values& operands = traced[read]->operands;
        const bool is_same_tile = sites[read].code == Opcode::load && sites[write].code == Opcode::store &&
                                  sites[read].block == sites[write].block && sites[read].shape == sites[write].shape &&
                                  std::equal(operands.begin(), operands.end() - 2, traced[write]->operands.begin());
        if (write < read || (shares_loop && !is_same_tile)) sites[read].sees_initial = false;
        if (is_same_tile && std::ranges::any_of(loops, is_loop)) updates_in_loops_.emplace_back(read, write);
      }
      if (stage_.parameter(sites[read].parameter).kind == ParameterKind::atomic) sites[read].sees_initial = false;
      if (!sites[read].sees_initial) elements_.distrust(*places_[read].op);
    }
  }

  static bool is_loop(const ir::Op* around) { return around->code != Opcode::branch; }
  static bool is_write(const Site& site) { return ir::info(site.code).effect == ir::Effect::write; }

  void locate(Site& site, Place& place) {
    if (ir::info(site.code).form != ir::Form::block_access) return;
    const View& view = stage_.view(site.parameter);
    place.lanes = elements_.lanes(site.shape);
    Exprs indices = elements_.indices(*place.op, place.lanes);
    const Expr reaches = elements_.reaches(*place.op, place.lanes);
    site.is_whole = formulas_.both(reaches, formulas_.is_inside(view, indices))->is_constant(1);
    place.inverse = invert(place, view, indices);
    site.covers = place.inverse && formulas_.substitute(reaches, *place.inverse)->is_constant(1);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      indices[axis] = formulas_.sub(indices[axis], place.lanes[axis]);
      if (indices[axis]->depends_on(place.lanes[axis])) return;
    }
    site.origin = indices;
  }

  /// The variables that tell apart the elements that an operation meets; nothing if it may not run for them all.
  std::optional<std::set<Expr, ById>> counters_of(const Place& place) {
    std::set<Expr, ById> counters(place.lanes.begin(), place.lanes.end());
    counters.insert(elements_.programs().begin(), elements_.programs().end());
    for (const ir::Op* around : place.around) {
      if (around->code != Opcode::for_loop) return std::nullopt;
      const Expr turns = elements_.at(around->operands[0], {});
      if (turns->kind != Kind::constant || turns->number <= 0) return std::nullopt;
      counters.insert(elements_.at(around->regions[0].arguments[0], {}));
    }
    counters.erase(formulas_.index(0));
    return counters;
  }

  // Each index must have some of the counters as its digits, and each counter must be a digit of one.
  std::optional<Substitution> invert(const Place& place, const View& view, const Exprs& indices) {
    auto unused = counters_of(place);
    if (!unused) return std::nullopt;
    Substitution inverse;
    for (int axis = 0; axis < view.layout.rank; ++axis) {
      if (indices[axis]->range.min != 0) return std::nullopt;
      const Linear index = Linear::of(indices[axis]);
      std::vector<std::pair<Expr, std::int64_t>> digits(index.terms.begin(), index.terms.end());
      std::ranges::sort(digits, {}, [](const auto& digit) { return std::abs(digit.second); });
      std::int64_t span = 1;
      for (const auto& [counter, factor] : digits) {
        if (std::abs(factor) != span || unused->erase(counter) == 0) return std::nullopt;
        const Expr digit =
            formulas_.remainder(formulas_.quotient(formulas_.coordinates(view)[axis], span), counter->number);
        inverse[counter] = factor > 0 ? digit : formulas_.sub(formulas_.index(counter->number - 1), digit);
        span *= counter->number;
      }
      if (span < view.layout.extents[axis]) return std::nullopt;
    }
    return unused->empty() ? std::optional(inverse) : std::nullopt;
  }

  void inspect(const ir::Op& op) {
    const auto obstruct = [&](const char* what) {
      description_.obstacle = {Reason::effect, fmt::format("its {} at {} must run exactly once for each element", what,
                                                           ir::to_string(op.location))};
    };
    if (op.code == Opcode::for_loop) {
      attempt([&] {
        const Expr turns = elements_.at(op.operands[0], {});
        if (turns->range.max < ir::narrow_limit)
          description_.turns[op.regions[0].arguments[0]] = static_cast<std::int64_t>(turns->range.max);
      });
    }
    if (op.code == Opcode::check) {
      bool holds = false;
      const ir::Value condition = op.operands[0];
      attempt([&] {
        holds = elements_.at(condition, elements_.lanes(elements_.function().type(condition).shape))->is_constant(1);
      });
      description_.may_fail |= !holds;
      if (!holds) obstruct("check");
    }
    if (op.code == Opcode::print) obstruct("print");
    if (is_access(op) && stage_.parameter(op.attributes.parameter).kind == ParameterKind::atomic) obstruct("atomic");
  }

  Touch touch_of(int parameter) const {
    Touch touch{stage_.view(parameter), false, stage_.is_written(parameter)};
    for (const Site& site : description_.sites) {
      if (site.parameter != parameter) continue;
      touch.reads |= !is_write(site) || site.code == Opcode::atomic;
      touch.covers |= is_write(site) && site.covers;
    }
    return touch;
  }

  void describe_output(int parameter) {
    const Place* store = nullptr;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (description_.sites[i].parameter != parameter || !is_write(description_.sites[i])) continue;
      if (store != nullptr || !places_[i].inverse) {
        throw Refusal{Reason::form, fmt::format("its store at {} does not write each element once",
                                                ir::to_string(places_[i].op->location))};
      }
      store = &places_[i];
    }
    if (store == nullptr || !store->inverse) return;
    const View& view = stage_.view(parameter);
    const Exprs& coordinates = formulas_.coordinates(view);
    const Expr stored = elements_.at(ir::BlockAccess::of(*store->op).data, store->lanes);
    const Expr value =
        formulas_.select(formulas_.substitute(elements_.reaches(*store->op, store->lanes), *store->inverse),
                         formulas_.substitute(stored, *store->inverse), formulas_.load(view, coordinates));
    const auto is_coordinate = [&](Expr variable) { return std::ranges::count(coordinates, variable) > 0; };
    if (!std::ranges::all_of(value->variables, is_coordinate))
      throw Refusal{Reason::form, "a loop whose turns depend on each other ties it to its tiles"};
    description_.outputs.push_back({view, value});
  }

  Formulas& formulas_;
  const Stage& stage_;
  Elements elements_;
  Description description_;
  std::vector<Place> places_;
  std::vector<const ir::Op*> others_;
  std::vector<std::pair<std::size_t, std::size_t>> updates_in_loops_;  // The sites of a load and of its store.
  int blocks_ = 0;
};

}  // namespace

Description describe(Formulas& formulas, const Stage& stage) { return Describer(formulas, stage).run(); }

}  // namespace safetile::detail::fusion
