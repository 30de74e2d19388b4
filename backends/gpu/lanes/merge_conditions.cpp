#include "backends/gpu/lanes/merge_conditions.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "backends/gpu/lanes/copier.hpp"
#include "backends/gpu/lanes/fixed_values.hpp"
#include "backends/gpu/lanes/linear_forms.hpp"
#include "ir/lane_profile.hpp"
#include "ir/passes/simplify.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;

class Merger : public Copier {
 public:
  Merger(ir::Function& function, const ir::Specialization& specialization)
      : Copier(function),
        expressions_(function),
        facts_(function, specialization),
        forms_(function, expressions_, facts_),
        fixed_(function, expressions_) {}

 private:
  // A comparison, by its bound and by the run of indices that it is about.
  using Run = std::tuple<Opcode, Value, Terms, std::int64_t, ir::Shape>;

  Value decide(const Op& op) {
    const ir::Shape lanes = shape(op.result());
    if (ir::element_count(lanes) > ir::most_lanes) return ir::no_value;
    const Truths truths = fixed_.truths(op.result(), lanes);
    if (truths[0] != Truth::unknown && std::ranges::count(truths, truths[0]) == std::ssize(truths))
      return broadcast(boolean(truths[0] == Truth::yes), lanes);
    const auto adds_nothing = [](Truth wanted, Truth exists) { return wanted == Truth::no || exists == Truth::yes; };
    const bool is_first =
        op.code == Opcode::bit_and &&
        std::ranges::equal(fixed_.truths(op.operands[0], lanes), fixed_.truths(op.operands[1], lanes), adds_nothing);
    return is_first ? copy_of(op.operands[0]) : ir::no_value;
  }

  // `index < bound` or `bound <= index`.
  Run run_of(const Op& order) const {
    const int side = order.code == Opcode::lt ? 0 : 1;
    const Value bound = expressions_.source(order.operands[1 - side]);
    const LinearForm& index = forms_.of(order.operands[side]);
    const std::int64_t length = std::min<std::int64_t>(forms_.divisor(index.terms), facts_.divisor(bound));
    return {order.code, bound, index.terms, index.constant & -length, shape(order.result())};
  }

  void copy(const Op& op) override {
    if (!ir::is_elementwise(op.code) || dtype(op.result()) != DType::boolean) return Copier::copy(op);
    if (const Value decided = decide(op); decided != ir::no_value) return bind(op.results, {decided});
    if ((op.code != Opcode::lt && op.code != Opcode::le) || !is_integer(dtype(op.operands[0]))) return Copier::copy(op);
    Value& known = known_.try_emplace(run_of(op), ir::no_value).first->second;
    if (known != ir::no_value && is_visible(known)) return bind(op.results, {known});
    Copier::copy(op);
    known = copy_of(op.result());
  }

  Expressions expressions_;
  ir::Facts facts_;
  LinearForms forms_;
  FixedValues fixed_;
  std::map<Run, Value> known_;
};

void drop_repeated_checks(ir::Block& block, std::set<Value> checked) {
  block.ops.remove_if([&](Op& op) {
    for (ir::Block& region : op.regions) drop_repeated_checks(region, checked);
    return op.code == Opcode::check && (op.attributes.bits & ir::declining_check) == 0 &&
           !checked.insert(op.operands[0]).second;
  });
}

}  // namespace

void merge_conditions(ir::Function& function, const ir::Specialization& specialization) {
  Merger(function, specialization).run();
  ir::simplify(function);
  drop_repeated_checks(function.body, {});
}

}  // namespace safetile::detail::gpu
