#include "backends/gpu/lanes/hoist_checks.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "backends/gpu/lanes/copier.hpp"
#include "backends/gpu/lanes/index_ranges.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// A second copy must save one comparison for this many operations.
constexpr std::size_t operations_per_comparison = 40;

class Hoister : public Copier {
 public:
  Hoister(ir::Function& function, const ir::Specialization& specialization)
      : Copier(function),
        expressions_(function),
        facts_(function, specialization),
        forms_(function, expressions_, facts_) {}

 private:
  LoopFacts describe(const Op& loop) const {
    LoopFacts found{expressions_, facts_, forms_};
    const auto note = [&](const Op& op) {
      found.inside.insert(op.results.begin(), op.results.end());
      for (const ir::Block& region : op.regions) found.inside.insert(region.arguments.begin(), region.arguments.end());
      if (op.code == Opcode::for_loop) found.trips[op.regions[0].arguments[0]] = op.operands[0];
    };
    note(loop);
    ir::walk(loop.regions[0], note);
    return found;
  }

  // The comparisons in the loop that are both checked and part of an access's mask.
  std::vector<const Op*> find_bounds(const Op& loop, const LoopFacts& about) const {
    std::map<Value, bool> checked;  // With whether the author's own mask changes from turn to turn.
    std::vector<const Op*> bounds;
    ir::walk(loop.regions[0], [&](const Op& op) {
      if (op.code == Opcode::check) {
        const Op* unless = expressions_.made_by(op.operands[0], Opcode::bit_or);
        const Op* unwanted = unless == nullptr ? nullptr : expressions_.made_by(unless->operands[1], Opcode::bit_not);
        const bool varies = unwanted != nullptr && about.inside.contains(expressions_.source(unwanted->operands[0]));
        for (const Value part : expressions_.conjuncts((unless == nullptr ? op : *unless).operands[0]))
          checked[part] = varies;
      }
      if (ir::info(op.code).form != ir::Form::indexed_access) return;
      const bool is_owned = function().parameters[op.attributes.parameter].kind == ParameterKind::mut;
      for (const Value part : expressions_.conjuncts(ir::IndexedAccess::of(op).mask)) {
        const Op* order = expressions_.maker(part);
        // Such a mask is likely to cut the last turn at the end of a Mut's tile, in every program.
        if (!checked.contains(part) || (is_owned && checked[part]) || !about.inside.contains(part)) continue;
        if (order != nullptr && (order->code == Opcode::lt || order->code == Opcode::le) &&
            dtype(order->operands[0]) == DType::i64 && std::ranges::count(bounds, order) == 0) {
          bounds.push_back(order);
        }
      }
    });
    return bounds;
  }

  // Of comparisons that differ by constants alone, the tightest stands for all.
  std::vector<std::vector<const Op*>> group_tightest_first(std::vector<const Op*> bounds) const {
    std::ranges::sort(bounds, {}, [&](const Op* order) {
      return ir::Wide{forms_.of(order->operands[1]).constant} - forms_.of(order->operands[0]).constant;
    });
    std::map<std::tuple<Opcode, Terms, Terms>, std::size_t> numbers;
    std::vector<std::vector<const Op*>> groups;
    for (const Op* order : bounds) {
      const LinearForm& lower = forms_.of(order->operands[0]);
      const LinearForm& upper = forms_.of(order->operands[1]);
      // A larger constant could wrap where the tightest does not.
      if (lower.constant != lower.low_word().constant || upper.constant != upper.low_word().constant) continue;
      const auto [entry, is_new] = numbers.try_emplace({order->code, lower.terms, upper.terms}, groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(order);
    }
    return groups;
  }

  ir::Block version(const Op& loop, std::set<const Op*> assumed) {
    assumed_ = std::move(assumed);
    open();
    Copier::copy(loop);
    assumed_.clear();
    return close(copies_of(loop.results));
  }

  void copy(const Op& op) override {
    if (assumed_.contains(&op)) return bind(op.results, {broadcast(boolean(true), shape(op.result()))});
    if (op.code != Opcode::for_loop || is_in_version_) return Copier::copy(op);
    const LoopFacts about = describe(op);
    IndexRanges ranges(*this, about, [this](Value value) { return copy_of(value); });
    Value is_safe = boolean(true);
    std::set<const Op*> assumed;
    for (const std::vector<const Op*>& group : group_tightest_first(find_bounds(op, about))) {
      const std::optional<Value> holds = ranges.always(*group.front());
      if (!holds) continue;
      is_safe = both(is_safe, *holds);
      assumed.insert(group.begin(), group.end());
    }
    if (assumed.size() * operations_per_comparison < about.inside.size()) return Copier::copy(op);
    is_in_version_ = true;
    Op choice{.code = Opcode::branch, .operands = {is_safe}, .location = op.location};
    choice.regions.push_back(version(op, std::move(assumed)));
    choice.regions.push_back(version(op, {}));
    is_in_version_ = false;
    bind(op.results, emit(std::move(choice), types_of(op.results)));
  }

  Expressions expressions_;
  ir::Facts facts_;
  LinearForms forms_;
  std::set<const Op*> assumed_;
  bool is_in_version_ = false;
};

}  // namespace

void hoist_checks(ir::Function& function, const ir::Specialization& specialization) {
  Hoister(function, specialization).run();
}

}  // namespace safetile::detail::gpu
