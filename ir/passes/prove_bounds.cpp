#include "ir/passes/prove_bounds.hpp"

#include "ir/facts.hpp"
#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

class Prover {
 public:
  Prover(Function& function, const Specialization& specialization)
      : function_(function),
        facts_(function, specialization),
        known_(static_cast<Value>(function.types.size())),
        builder_(function) {}

  void run() {
    rewrite(builder_, [this](Op& op) -> std::optional<Values> {
      if (info(op.code).form == Form::block_access) prove_access(op);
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

  // A program exists only if its tile starts inside each Mut.
  bool starts_own_tile(const Op& op, int axis, const AxisMap& map) const {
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
  Facts facts_;
  Value known_;
  Builder builder_;
};

}  // namespace

void prove_bounds(Function& function, const Specialization& specialization) { Prover(function, specialization).run(); }

}  // namespace safetile::detail::ir
