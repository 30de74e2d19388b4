#include "ir/passes/remove_dead_code.hpp"

#include <algorithm>

namespace safetile::detail::ir {
namespace {

class Liveness {
 public:
  explicit Liveness(Function& function) : live_(function.types.size()), needs_(function.types.size()) {
    Values roots;
    describe(function.body, roots);
    while (!roots.empty()) {
      const Value value = roots.back();
      roots.pop_back();
      if (live_[value]) continue;
      live_[value] = true;
      roots.insert(roots.end(), needs_[value].begin(), needs_[value].end());
    }
  }

  // Returns whether anything in the block is left.
  bool sweep(Block& block) const {
    block.ops.remove_if([&](Op& op) {
      if (info(op.code).form == Form::control) return !sweep_control(op);
      if (info(op.code).effect != Effect::write && !any_live(op.results)) return true;
      for (Block& region : op.regions) sweep(region);
      return false;
    });
    return !block.ops.empty();
  }

 private:
  bool any_live(const Values& values) const {
    return std::ranges::any_of(values, [&](Value value) { return live_[value]; });
  }

  // Notes what each value needs, adds to `roots` what effects need, and returns whether the block has an effect.
  bool describe(const Block& block, Values& roots) {
    bool has_effect = false;
    for (const Op& op : block.ops) {
      bool effect = info(op.code).effect == Effect::write;
      for (const Block& region : op.regions) effect = describe(region, roots) || effect;
      Values needed = op.operands;
      if (info(op.code).form == Form::control) {
        needed = {op.code == Opcode::do_while ? op.regions[0].yields[0] : op.operands[0]};
        describe_carried(op);
      } else if (!op.regions.empty()) {
        needed.insert(needed.end(), op.regions[0].yields.begin(), op.regions[0].yields.end());
      }
      for (const Value result : op.results) needs_[result].insert(needs_[result].end(), needed.begin(), needed.end());
      if (effect) roots.insert(roots.end(), needed.begin(), needed.end());
      has_effect = has_effect || effect;
    }
    return has_effect;
  }

  void describe_carried(const Op& op) {
    if (op.code == Opcode::branch) {
      for (std::size_t i = 0; i < op.results.size(); ++i) {
        needs_[op.results[i]] = {op.regions[0].yields[i], op.regions[1].yields[i]};
      }
      return;
    }
    const Values initial = carried_initial(op);
    const Values arguments = carried_arguments(op);
    const Values yields = carried_yields(op);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      needs_[op.results[i]] = {initial[i], yields[i]};
      needs_[arguments[i]] = {op.results[i]};
    }
  }

  bool sweep_control(Op& op) const {
    const std::size_t count = op.results.size();
    const Values results = op.results;
    const auto keep_live = [&](Values& values) {
      if (values.size() < count) return;
      const std::size_t first = values.size() - count;
      std::size_t kept = first;
      for (std::size_t i = 0; i < count; ++i) {
        if (live_[results[i]]) values[kept++] = values[first + i];
      }
      values.resize(kept);
    };
    bool needed = any_live(results);
    keep_live(op.results);
    if (op.code != Opcode::branch) keep_live(op.operands);
    for (Block& region : op.regions) {
      keep_live(region.arguments);
      keep_live(region.yields);
      needed = sweep(region) || needed;
    }
    return needed;
  }

  std::vector<bool> live_;
  std::vector<Values> needs_;
};

}  // namespace

void remove_dead_code(Function& function) { Liveness(function).sweep(function.body); }

}  // namespace safetile::detail::ir
