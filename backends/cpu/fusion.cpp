#include "backends/cpu/fusion.hpp"

#include <algorithm>
#include <ranges>

#include "ir/access.hpp"

namespace safetile::detail::cpu {
namespace {

using ir::Form;
using ir::Op;
using ir::Value;

// Costs are in vector instructions. A tile that is no dearer than this is computed again sooner than stored.
constexpr int cheap = 8;
constexpr int dear = cheap + 1;
// The longest chain in one loop, which bounds the lowering's recursion.
constexpr int max_chain = 256;

class Planner {
 public:
  Planner(const ir::Function& function, const ir::Specialization& specialization)
      : function_(function),
        specialization_(specialization),
        plan_{Timeline(function), std::vector<bool>(function.types.size()), std::vector<Reads>(function.types.size())},
        costs_(function.types.size()),
        chains_(function.types.size()),
        is_broadcast_(function.types.size()),
        writes_(function.parameters.size()) {}

  Fusion run() && {
    ir::walk(function_.body, [&](const Op& op) {
      if (ir::info(op.code).effect == ir::Effect::write && op.attributes.parameter >= 0) {
        writes_[op.attributes.parameter].emplace(plan_.timeline.time(op), &op);
      }
      if (can_fuse(op)) costs_[op.result()] = cost(op);
    });
    plan(function_.body);
    return std::move(plan_);
  }

 private:
  const ir::Shape& shape(Value value) const { return function_.type(value).shape; }

  bool can_fuse(const Op& op) const {
    if (op.results.size() != 1 || shape(op.result()).empty()) return false;
    if (op.code == Opcode::gather) return function_.parameters[op.attributes.parameter].kind != ParameterKind::atomic;
    return op.code == Opcode::load || (ir::info(op.code).form <= Form::rearrange && op.code != Opcode::insert);
  }

  bool needs_memory(const Op& op) const {
    return op.code == Opcode::extract ||
           (op.code == Opcode::reshape && !keeps_axes(shape(op.operands[0]), shape(op.result())));
  }

  int own_cost(const Op& op) const {
    switch (op.code) {
      case Opcode::broadcast:
      case Opcode::reshape: return 0;
      case Opcode::load: {
        const int axis = specialization_.arguments[op.attributes.parameter].unit_axis;
        const ir::Shape& extents = shape(op.result());
        const bool contiguous = axis >= 0 && ir::row_major_strides(extents)[axis] == 1;
        return contiguous ? 2 : dear;
      }
      case Opcode::permute:
      case Opcode::extract:
      case Opcode::gather:
      case Opcode::div:
      case Opcode::rem:
      case Opcode::sqrt: return dear;
      default: return ir::info(op.code).domain == ir::Domain::single ? dear : 1;
    }
  }

  int cost(const Op& op) const {
    // A dear operand of a broadcast will be stored.
    if (op.code == Opcode::broadcast && costs_[op.operands[0]] > cheap) return 1;
    int total = own_cost(op);
    for (const Value operand : op.operands) total += costs_[operand];
    return std::min(total, dear);
  }

  bool same_elements(const Op& load, const Op& store) const {
    return load.code == Opcode::load && store.code == Opcode::store &&
           ir::accessed_shape(function_, load) == ir::accessed_shape(function_, store) &&
           std::ranges::equal(ir::BlockAccess::of(load).axes, ir::BlockAccess::of(store).axes,
                              [](const auto& a, const auto& b) { return a.origin == b.origin && a.step == b.step; });
  }

  // Whether a read of a Mut, put off until its uses, could see a write that follows it in the program.
  bool would_see_later_write(const Op& op) const {
    if (ir::info(op.code).effect != ir::Effect::read) return false;
    const int made = plan_.timeline.time(op);
    const auto write = writes_[op.attributes.parameter].upper_bound(made);
    if (write == writes_[op.attributes.parameter].end()) return false;
    return std::ranges::any_of(plan_.reads[op.result()], [&](const auto& read) {
      const int horizon = plan_.timeline.horizon(made, read.first);
      const bool updates_in_place = horizon == read.first && read.second && same_elements(op, *write->second);
      return write->first < horizon || (write->first == horizon && !updates_in_place);
    });
  }

  bool should_store(const Op& op) const {
    const Value value = op.result();
    const Reads& reads = plan_.reads[value];
    if (plan_.is_stored[value] || chains_[value] > max_chain || would_see_later_write(op)) return true;
    if (costs_[value] <= cheap || reads.empty()) return false;
    const int used = reads.begin()->first;
    return is_broadcast_[value] || reads.size() > 1 || plan_.timeline.horizon(plan_.timeline.time(op), used) != used;
  }

  static bool reads_in_place(const Op& op, std::size_t operand) {
    switch (op.code) {
      case Opcode::mma: return operand == 2;
      case Opcode::insert: return operand == 0;
      case Opcode::extract: return operand == 1;
      case Opcode::reshape:
      case Opcode::load:
      case Opcode::store:
      case Opcode::gather: return true;
      default: return ir::is_elementwise(op.code);
    }
  }

  void add_read(Value value, int time, bool in_place) {
    if (shape(value).empty()) return;
    plan_.reads[value].try_emplace(time, true).first->second &= in_place;
  }

  // Backwards, so that all uses of a tile are known when its turn comes.
  void plan(const ir::Block& block) {
    for (int i = 0; i < std::ssize(block.yields); ++i) {
      add_read(block.yields[i], plan_.timeline.yield_time(block) + i, true);
    }
    for (const Op& op : block.ops | std::views::reverse) {
      for (const ir::Block& region : op.regions) plan(region);
      const bool fused = can_fuse(op) && !should_store(op);
      for (const Value result : op.results) plan_.is_stored[result] = !fused && !shape(result).empty();
      const Reads reads = fused ? plan_.reads[op.result()] : Reads{{plan_.timeline.time(op), true}};
      for (std::size_t i = 0; i < op.operands.size(); ++i) {
        const Value operand = op.operands[i];
        for (const auto& [time, in_place] : reads) add_read(operand, time, in_place && reads_in_place(op, i));
        if (fused) chains_[operand] = std::max(chains_[operand], chains_[op.result()] + 1);
      }
      if (op.code == Opcode::broadcast) is_broadcast_[op.operands[0]] = true;
      if (needs_memory(op)) plan_.is_stored[op.operands[0]] = !shape(op.operands[0]).empty();
    }
    for (const Value argument : block.arguments) plan_.is_stored[argument] = !shape(argument).empty();
  }

  const ir::Function& function_;
  const ir::Specialization& specialization_;
  Fusion plan_;
  std::vector<int> costs_;
  std::vector<int> chains_;
  std::vector<bool> is_broadcast_;
  std::vector<std::map<int, const Op*>> writes_;  // By parameter, then by time.
};

}  // namespace

Timeline::Timeline(const ir::Function& function) { number(function.body); }

void Timeline::number(const ir::Block& block) {
  for (const Op& op : block.ops) {
    const int start = times_[&op] = now_++;
    for (const ir::Block& region : op.regions) number(region);
    if (op.code == Opcode::for_loop || op.code == Opcode::do_while) loops_.emplace_back(start + 1, now_ - 1);
  }
  yield_times_[&block] = now_;
  now_ += static_cast<int>(block.yields.size()) + 1;
}

int Timeline::horizon(int made, int used) const {
  for (const auto& [first, last] : loops_) {
    if (made < first && first <= used && used <= last) used = last;
  }
  return used;
}

Fusion plan_fusion(const ir::Function& function, const ir::Specialization& specialization) {
  return Planner(function, specialization).run();
}

bool keeps_axes(const ir::Shape& from, const ir::Shape& to) {
  const auto long_axes = [](ir::Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  return long_axes(from) == long_axes(to);
}

}  // namespace safetile::detail::cpu
