#include "backends/gpu/passes/resident_tiles.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <map>
#include <set>
#include <utility>

namespace safetile::detail::gpu {
namespace {

using ir::no_value;
using ir::Op;
using ir::Value;
using ir::Values;

Values passed_by(const Op& control, const ir::Block& region) {
  return control.code == Opcode::branch ? region.yields : ir::carried_yields(control);
}

// Gives each chain of versions one buffer.
Values join_versions(const ir::Function& function) {
  std::vector<bool> resident(function.types.size());
  std::vector<std::pair<Value, Value>> spreading;  // If the first is resident, so is the second.
  std::vector<std::pair<Value, Value>> following;
  ir::walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::insert) {
      resident[op.result()] = true;
      following.emplace_back(op.operands[0], op.result());
    }
    if (ir::info(op.code).form != ir::Form::control) return;
    for (const ir::Block& region : op.regions) {
      const Values passed = passed_by(op, region);
      for (std::size_t i = 0; i < passed.size(); ++i) spreading.emplace_back(passed[i], op.results[i]);
    }
    if (op.code == Opcode::branch) return;
    const Values initial = ir::carried_initial(op);
    const Values arguments = ir::carried_arguments(op);
    for (std::size_t i = 0; i < initial.size(); ++i) {
      spreading.emplace_back(op.results[i], arguments[i]);
      following.emplace_back(initial[i], arguments[i]);
    }
  });
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto& [from, to] : spreading) {
      if (resident[from] && !resident[to]) resident[to] = changed = true;
    }
  }
  boost::disjoint_sets_with_storage<> chains(resident.size());
  following.insert(following.end(), spreading.begin(), spreading.end());
  for (const auto& [from, to] : following) {
    if (resident[from] && resident[to]) chains.union_set<std::size_t>(from, to);
  }
  Values buffers(resident.size(), no_value);
  for (std::size_t value = 0; value < buffers.size(); ++value) {
    if (resident[value]) buffers[value] = static_cast<Value>(chains.find_set(value));
  }
  return buffers;
}

// Follows which version each buffer holds, and notes the buffers that are asked for another.
class VersionTracker {
 public:
  using Versions = std::map<Value, Value>;

  explicit VersionTracker(const Values& buffers) : buffers_(buffers) {}

  void follow(const ir::Block& block, Versions& held) {
    for (const Op& op : block.ops) {
      if (op.code == Opcode::extract || op.code == Opcode::insert) use(op.operands[0], held);
      if (ir::info(op.code).form == ir::Form::control) follow_control(op, held);
      define(op.results, held);
    }
  }

  std::set<Value> clashing;

 private:
  void use(Value value, Versions& held) {
    if (buffers_[value] != no_value && held[buffers_[value]] != value) clashing.insert(buffers_[value]);
  }

  void pass(const Values& values, const Values& targets, Versions& held) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (buffers_[targets[i]] != no_value) use(values[i], held);
    }
  }

  void define(const Values& values, Versions& held) {
    std::set<Value> filled;
    for (const Value value : values) {
      if (buffers_[value] == no_value) continue;
      if (!filled.insert(buffers_[value]).second) clashing.insert(buffers_[value]);
      held[buffers_[value]] = value;
    }
  }

  void follow_control(const Op& op, Versions& held) {
    const bool loops = op.code != Opcode::branch;
    if (loops) pass(ir::carried_initial(op), op.results, held);
    const Versions before = held;
    for (const ir::Block& region : op.regions) {
      ir::walk(region, [&](const Op& inner) {
        for (const Value result : inner.results) held[buffers_[result]] = no_value;
      });
    }
    for (const ir::Block& region : op.regions) {
      Versions inside = loops ? held : before;
      define(region.arguments, inside);
      follow(region, inside);
      pass(passed_by(op, region), op.results, inside);
    }
  }

  const Values& buffers_;
};

}  // namespace

ResidentTiles::ResidentTiles(const ir::Function& function) : buffers_(join_versions(function)) {
  VersionTracker tracker(buffers_);
  VersionTracker::Versions held;
  tracker.follow(function.body, held);
  if (tracker.clashing.empty()) return;
  // Each insert of a chain that clashes works on a copy of its own, and the rest stays in registers.
  const std::vector<const Op*> definitions = ir::find_definitions(function);
  for (Value value = 0; value < std::ssize(buffers_); ++value) {
    if (!tracker.clashing.contains(buffers_[value])) continue;
    buffers_[value] = definitions[value] != nullptr && definitions[value]->code == Opcode::insert ? value : no_value;
  }
}

}  // namespace safetile::detail::gpu
