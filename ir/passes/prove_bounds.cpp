#include "ir/passes/prove_bounds.hpp"

#include "ir/facts.hpp"
#include "ir/rewrite.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

class Prover {
 public:
  Prover(Function& function, const Specialization& specialization)
      : function_(function),
        specialization_(specialization),
        facts_(function, specialization),
        known_(static_cast<Value>(function.types.size())),
        builder_(function) {}

  void run() {
    rewrite(builder_, [this](Op& op) -> std::optional<Values> {
      if (info(op.code).form == Form::block_access) prove_access(op);
      if (const Value implied = prove_logic(op); implied != no_value) return Values{implied};
      if (!is_elementwise(op.code) || op.operands.size() != 2 || !is_integer(builder_.dtype(op.operands[0]))) {
        return std::nullopt;
      }
      const Value proved = prove(op.code, op.operands[0], op.operands[1]);
      return proved == no_value ? std::nullopt : std::optional(Values{proved});
    });
  }

 private:
  bool at_most(Value a, std::int64_t margin, Value b) const {
    return a < known_ && b < known_ && facts_.proves_at_most(a, margin, b);
  }

  Value prove(Opcode code, Value a, Value b) {
    const auto answer = [&](bool truth) { return builder_.broadcast(builder_.boolean(truth), builder_.shape(a)); };
    switch (code) {
      case Opcode::min: return at_most(a, 0, b) ? a : at_most(b, 0, a) ? b : no_value;
      case Opcode::max: return at_most(a, 0, b) ? b : at_most(b, 0, a) ? a : no_value;
      case Opcode::lt: return at_most(a, 1, b) ? answer(true) : at_most(b, 0, a) ? answer(false) : no_value;
      case Opcode::le: return at_most(a, 0, b) ? answer(true) : at_most(b, 1, a) ? answer(false) : no_value;
      case Opcode::eq:
      case Opcode::ne: return at_most(a, 1, b) || at_most(b, 1, a) ? answer(code == Opcode::ne) : no_value;
      default: return no_value;
    }
  }

  Value unbroadcast(Value value) const {
    const Op* op = builder_.defined_by(value, Opcode::broadcast);
    return op == nullptr ? value : unbroadcast(op->operands[0]);
  }

  // The same numbers, before they were broadcast or widened.
  Value source_of(Value value) const {
    const Value small = unbroadcast(value);
    const Op* cast = builder_.defined_by(small, Opcode::cast);
    if (cast == nullptr) return small;
    const DType from = builder_.dtype(cast->operands[0]);
    return is_integer(from) && is_exact_cast(from, builder_.dtype(small)) ? source_of(cast->operands[0]) : small;
  }

  // Whether one comparison of integers follows from another, as i < 10 does from i <= 7.
  bool follows(const Op& goal, const Op& given) const {
    const auto is_order = [&](const Op& op) {
      return (op.code == Opcode::lt || op.code == Opcode::le) && is_integer(builder_.dtype(op.operands[0]));
    };
    if (!is_order(goal) || !is_order(given)) return false;
    const auto side = [&](const Op& op, int index) { return source_of(op.operands[index]); };
    const int margin = int{goal.code == Opcode::lt} - int{given.code == Opcode::lt};
    return (side(goal, 0) == side(given, 0) && at_most(side(given, 1), margin, side(goal, 1))) ||
           (side(goal, 1) == side(given, 1) && at_most(side(goal, 0), margin, side(given, 0)));
  }

  // `budget` bounds the search, since conditions may share their parts.
  bool implies(Value given, Value goal, int& budget) const {
    if (unbroadcast(given) == unbroadcast(goal)) return true;
    const Op* from = builder_.definition(unbroadcast(given));
    const Op* to = builder_.definition(unbroadcast(goal));
    if (from == nullptr || to == nullptr || --budget < 0) return false;
    if (to->code == Opcode::bit_and)
      return implies(given, to->operands[0], budget) && implies(given, to->operands[1], budget);
    if (from->code == Opcode::bit_and)
      return implies(from->operands[0], goal, budget) || implies(from->operands[1], goal, budget);
    return follows(*to, *from);
  }

  // An author's mask often holds the bounds of its access. That has the mask `wanted & exists`, and checks
  // `exists | !wanted`.
  Value prove_logic(const Op& op) {
    if ((op.code != Opcode::bit_and && op.code != Opcode::bit_or) || builder_.dtype(op.result()) != DType::boolean)
      return no_value;
    int budget = 200;
    if (op.code == Opcode::bit_and) return implies(op.operands[0], op.operands[1], budget) ? op.operands[0] : no_value;
    const Op* negation = builder_.defined_by(unbroadcast(op.operands[1]), Opcode::bit_not);
    if (negation == nullptr || !implies(negation->operands[0], op.operands[0], budget)) return no_value;
    return builder_.broadcast(builder_.boolean(true), builder_.shape(op.result()));
  }

  // Unless the launch has programs to spare, each one's tile starts inside the Mut.
  bool starts_own_tile(const Op& op, int axis, const AxisMap& map) const {
    if (specialization_.arguments[op.attributes.parameter].has_spare_programs) return false;
    const Parameter& parameter = function_.parameters[op.attributes.parameter];
    const Op* program = builder_.defined_by(map.origin, Opcode::program_id);
    const Op* extent = builder_.defined_by(map.high, Opcode::extent);
    return parameter.kind == ParameterKind::mut && parameter.extents[axis] == 1 && program != nullptr &&
           map.low == map.origin && extent != nullptr && extent->attributes.parameter == op.attributes.parameter &&
           extent->attributes.axis == axis;
  }

  void prove_access(Op& op) {
    BlockAccess access = BlockAccess::of(op);
    const Shape shape = accessed_shape(function_, op);
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      AxisMap& map = access.axes[axis];
      if (builder_.constant_value(map.step) != Bits{1}) continue;
      // A bound that the tile cannot reach is dropped from a minimum, which usually leaves the tensor's extent.
      while (const Op* smaller = builder_.defined_by(map.high, Opcode::min)) {
        if (at_most(map.origin, shape[axis], smaller->operands[0])) {
          map.high = smaller->operands[1];
        } else if (at_most(map.origin, shape[axis], smaller->operands[1])) {
          map.high = smaller->operands[0];
        } else {
          break;
        }
      }
      if (at_most(map.origin, shape[axis], map.high) || (shape[axis] == 1 && starts_own_tile(op, axis, map))) {
        op.attributes.proved_high |= 1U << axis;
      }
      // An origin near the largest integer would wrap below `low` inside the tile.
      if (at_most(map.low, 0, map.origin) &&
          facts_.interval(map.origin).max + shape[axis] <= Interval::of(DType::i64).max) {
        op.attributes.proved_low |= 1U << axis;
        map.low = builder_.index(0);
      }
    }
    op.operands = access.operands();
  }

  Function& function_;
  const Specialization& specialization_;
  Facts facts_;
  Value known_;
  Builder builder_;
};

}  // namespace

void prove_bounds(Function& function, const Specialization& specialization) { Prover(function, specialization).run(); }

}  // namespace safetile::detail::ir
