#include "backends/gpu/lanes/unroll_loops.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>

#include "backends/gpu/lanes/copier.hpp"
#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr int most_turns = 64;
// In operations. Longer code would miss the instruction cache, and take seconds to compile.
constexpr int longest_loop = 6000;
constexpr int most_added = 16000;

using Known = std::optional<Bits>;
using Lookup = std::function<Known(Value)>;

Known fold_scalar(const ir::Function& function, const Op& op, const Lookup& known) {
  if (op.code == Opcode::constant) return op.attributes.bits;
  if (!ir::is_elementwise(op.code) || !function.type(op.result()).is_scalar()) return std::nullopt;
  std::array<Bits, 3> bits{};
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const Known operand = known(op.operands[i]);
    if (!operand) return std::nullopt;
    bits[i] = *operand;
  }
  return ir::evaluate(op.code, function.type(op.result()).dtype, function.type(op.operands.back()).dtype, bits[0],
                      bits[1], bits[2]);
}

// Runs a loop on its constant scalars alone, to find how long it would be with no loop left in it.
class Rehearsal {
 public:
  Rehearsal(const ir::Function& function, Lookup outside) : function_(function), outside_(std::move(outside)) {}

  std::optional<int> length_of(const Op& loop) { return run_loop(loop) ? std::optional(length_) : std::nullopt; }

 private:
  Known known(Value value) const {
    const auto found = inside_.find(value);
    return found == inside_.end() ? outside_(value) : found->second;
  }

  void pass(const Values& from, const Values& to) {
    std::vector<Known> passed;
    for (const Value value : from) passed.push_back(known(value));
    for (std::size_t i = 0; i < to.size(); ++i) inside_[to[i]] = passed[i];
  }

  bool run_loop(const Op& loop) {
    const ir::Block& body = loop.regions[0];
    const bool is_counted = loop.code == Opcode::for_loop;
    const Values arguments = ir::carried_arguments(loop);
    pass(ir::carried_initial(loop), arguments);
    Known again = 1;
    for (int turn = 0; turn <= most_turns; ++turn) {
      if (is_counted) {
        const Known trips = known(loop.operands[0]);
        if (!trips || static_cast<std::int64_t>(*trips) > most_turns) return false;
        again = turn < static_cast<std::int64_t>(*trips) ? 1 : 0;
        inside_[body.arguments[0]] = turn;
      }
      if (!again) return false;
      if (*again == 0) {
        pass(arguments, loop.results);
        return true;
      }
      if (!run(body)) return false;
      if (!is_counted) again = known(body.yields[0]);
      pass(ir::carried_yields(loop), arguments);
    }
    return false;
  }

  bool run(const ir::Block& block) {
    return std::ranges::all_of(block.ops, [&](const Op& op) { return run(op) && length_ <= longest_loop; });
  }

  bool run(const Op& op) {
    if (op.code == Opcode::for_loop || op.code == Opcode::do_while) return run_loop(op);
    if (const Known condition = op.code == Opcode::branch ? known(op.operands[0]) : std::nullopt) {
      const ir::Block& arm = op.regions[*condition != 0 ? 0 : 1];
      if (!run(arm)) return false;
      pass(arm.yields, op.results);
      return true;
    }
    const Known folded = fold_scalar(function_, op, [&](Value value) { return known(value); });
    for (const Value result : op.results) inside_[result] = folded;
    if (!folded && op.code != Opcode::broadcast) ++length_;
    return op.code != Opcode::branch || (run(op.regions[0]) && run(op.regions[1]));
  }

  const ir::Function& function_;
  Lookup outside_;
  std::map<Value, Known> inside_;
  int length_ = 0;
};

class Unroller : public Copier {
 public:
  using Copier::Copier;

 private:
  Known known(Value original) const {
    return type(original).is_scalar() ? constant_value(copy_of(original)) : std::nullopt;
  }

  void copy(const Op& op) override {
    const Lookup lookup = [this](Value value) { return known(value); };
    if (const Known folded = fold_scalar(function(), op, lookup))
      return bind(op.results, {constant(dtype(op.result()), *folded)});
    if (const Known condition = op.code == Opcode::branch ? known(op.operands[0]) : std::nullopt)
      return bind(op.results, copy_inline(op.regions[*condition != 0 ? 0 : 1], {}));
    if (op.code != Opcode::for_loop && op.code != Opcode::do_while) return Copier::copy(op);
    // The rehearsal of an outer loop has covered this one.
    if (depth_ == 0) {
      const std::optional<int> length = Rehearsal(function(), lookup).length_of(op);
      if (!length || added_ + *length > most_added) return Copier::copy(op);
      added_ += *length;
    }
    ++depth_;
    bind(op.results, op.code == Opcode::for_loop ? unroll_counted(op) : unroll_until_false(op));
    --depth_;
  }

  Bits rehearsed(Value value) const {
    const Known bits = constant_value(value);
    if (!bits) ir::internal_error("a loop that is being unrolled has no constant end");
    return *bits;
  }

  Values unroll_counted(const Op& loop) {
    Values carried = copies_of(ir::carried_initial(loop));
    const auto trips = static_cast<std::int64_t>(rehearsed(copy_of(loop.operands[0])));
    for (std::int64_t turn = 0; turn < trips; ++turn) {
      carried.insert(carried.begin(), index(turn));
      carried = copy_inline(loop.regions[0], carried);
    }
    return carried;
  }

  Values unroll_until_false(const Op& loop) {
    Values carried = copies_of(ir::carried_initial(loop));
    for (bool again = true; again; carried.erase(carried.begin())) {
      carried = copy_inline(loop.regions[0], carried);
      again = rehearsed(carried.front()) != 0;
    }
    return carried;
  }

  int depth_ = 0;
  int added_ = 0;
};

}  // namespace

void unroll_loops(ir::Function& function) { Unroller(function).run(); }

}  // namespace safetile::detail::gpu
