#include "ir/passes/simplify.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "ir/passes/remove_dead_code.hpp"
#include "ir/rewrite.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

// For shapes that differ only in axes of extent 1: the axis of `to` that is `axis` of `from`. Else -1.
int corresponding_axis(const Shape& from, int axis, const Shape& to) {
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (squeezed(from) != squeezed(to)) return -1;
  auto skipped = std::count_if(from.begin(), from.begin() + axis, [](int extent) { return extent > 1; });
  for (int candidate = 0; candidate < std::ssize(to); ++candidate) {
    if (to[candidate] > 1 && skipped-- == 0) return candidate;
  }
  return -1;
}

class Simplifier : public Builder {
 public:
  using Builder::Builder;

  void run() {
    rewrite(*this, [this](Op& op) -> std::optional<Values> {
      if (op.code == Opcode::check && constant_value(op.operands[0]) == Bits{1}) return Values{};
      if (op.code == Opcode::check) op.operands[0] = unbroadcast(op.operands[0]);
      // Equal inserts may start two tiles that are each updated in place, so they are not merged.
      if (op.code == Opcode::insert)
        return constant_value(op.operands[3]) == Bits{0} ? std::optional(Values{op.operands[0]}) : std::nullopt;
      if (!op.regions.empty() || !is_movable(function(), op)) return std::nullopt;
      Type result = type(op.result());
      return Values{make(std::move(op), std::move(result))};
    });
  }

  Value make(Op op, Type result) override {
    if (is_commutative(op.code) && constant_value(op.operands[0])) std::swap(op.operands[0], op.operands[1]);
    if (const Value folded = is_elementwise(op.code) ? fold_elementwise(op, result) : fold_shape(op, result);
        folded != no_value) {
      return folded;
    }
    const Attributes& attributes = op.attributes;
    Value& known = known_
                       .try_emplace({op.code, op.operands, attributes.bits, attributes.parameter, attributes.axis,
                                     attributes.combine, attributes.axes, result.dtype, result.shape},
                                    no_value)
                       .first->second;
    if (known == no_value || !is_visible(known)) known = Builder::make(std::move(op), std::move(result));
    return known;
  }

 private:
  Value unbroadcast(Value value) const {
    const Op* op = defined_by(value, Opcode::broadcast);
    return op == nullptr ? value : op->operands[0];
  }

  Value splat(const Type& type, Bits bits) { return broadcast(constant(type.dtype, bits), type.shape); }

  Value fold_elementwise(const Op& op, const Type& result) {
    std::array<Bits, 3> bits{};
    bool all_constant = true;
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const std::optional<Bits> value = constant_value(op.operands[i]);
      all_constant = all_constant && value;
      bits[i] = value.value_or(0);
    }
    if (all_constant)
      return splat(result, evaluate(op.code, result.dtype, dtype(op.operands.back()), bits[0], bits[1], bits[2]));
    if (const Value same = fold_identity(op, result); same != no_value) return same;

    Values narrow;
    Shape joint;
    for (const Value operand : op.operands) {
      narrow.push_back(unbroadcast(operand));
      joint = broadcast_shapes(joint, shape(narrow.back())).value_or(result.shape);
    }
    if (joint == result.shape) return no_value;
    for (Value& operand : narrow) operand = broadcast(operand, joint);
    return broadcast(make({.code = op.code, .operands = narrow}, {result.dtype, joint}), result.shape);
  }

  Value fold_identity(const Op& op, const Type& result) {
    const Value a = op.operands.front();
    const Value b = op.operands.back();
    if (op.code == Opcode::select) {
      if (const std::optional<Bits> condition = constant_value(a)) return op.operands[*condition != 0 ? 1 : 2];
      return op.operands[1] == b ? b : no_value;
    }
    if (const Op* inner = defined_by(a, op.code); inner != nullptr && op.operands.size() == 1) {
      const Value source = inner->operands[0];
      if (op.code == Opcode::cast && dtype(source) == result.dtype && size_of(result.dtype) > 1 &&
          is_exact_cast(result.dtype, dtype(a))) {
        return source;
      }
      if (op.code == Opcode::cast && is_integer(dtype(source)) && is_exact_cast(dtype(source), dtype(a)) &&
          is_integer(dtype(a))) {
        return cast(source, result.dtype);
      }
      if (op.code == Opcode::bitcast) return bitcast(source, result.dtype);
      if (op.code == Opcode::neg || op.code == Opcode::bit_not) return source;
    }
    if (op.operands.size() != 2) return no_value;
    switch (find_shortcut(op.code, dtype(b), constant_value(b), a == b)) {
      case Shortcut::first: return a;
      case Shortcut::second: return b;
      case Shortcut::zero: return splat(result, 0);
      default: return no_value;
    }
  }

  Value fold_shape(const Op& op, const Type& result) {
    if (op.code == Opcode::iota) {
      Shape line(result.shape.size(), 1);
      line[op.attributes.axis] = result.shape[op.attributes.axis];
      if (element_count(line) == 1) return splat(result, 0);
      return line == result.shape ? no_value : broadcast(iota(line, op.attributes.axis), result.shape);
    }
    if (info(op.code).form != Form::rearrange || op.operands.size() > 2) return no_value;
    const Value source = op.operands[0];
    const Value small = unbroadcast(source);
    if (shape(small).empty()) {
      return op.code == Opcode::broadcast && small == source ? no_value : broadcast(small, result.shape);
    }
    if (op.code == Opcode::broadcast) return small == source ? no_value : broadcast(small, result.shape);
    if (op.code == Opcode::permute) return fold_permute(source, op.attributes.axes, result);
    if (op.code == Opcode::extract) return fold_extract(source, op.operands[1]);
    if (const Op* inner = defined_by(source, Opcode::reshape)) return reshape(inner->operands[0], result.shape);
    if (const Op* inner = defined_by(source, Opcode::iota)) {
      const int axis = corresponding_axis(shape(source), inner->attributes.axis, result.shape);
      if (axis >= 0) return iota(result.shape, axis);
    }
    if (small != source) {
      Shape narrow(result.shape.size(), 1);
      for (int axis = 0; axis < type(small).rank(); ++axis) {
        if (shape(source)[axis] == 1) continue;
        const int target = corresponding_axis(shape(source), axis, result.shape);
        if (target < 0) return no_value;
        narrow[target] = shape(small)[axis];
      }
      return broadcast(reshape(small, narrow), result.shape);
    }
    return no_value;
  }

  Value fold_extract(Value source, Value positions) {
    if (defined_by(source, Opcode::iota) != nullptr && type(source).rank() == 1) return positions;
    const Op* flat = defined_by(source, Opcode::reshape);
    return flat != nullptr && shape(flat->operands[0]) == shape(positions) ? extract(flat->operands[0], positions)
                                                                           : no_value;
  }

  Value fold_permute(Value source, std::vector<int> axes, const Type& result) {
    if (const Value small = unbroadcast(source); small != source) return broadcast(permute(small, axes), result.shape);
    if (const Op* inner = defined_by(source, Opcode::permute)) {
      for (int& axis : axes) axis = inner->attributes.axes[axis];
      return permute(inner->operands[0], axes);
    }
    std::erase_if(axes, [&](int axis) { return shape(source)[axis] == 1; });
    return std::ranges::is_sorted(axes) ? reshape(source, result.shape) : no_value;
  }

  std::map<std::tuple<Opcode, Values, Bits, int, int, Combine, std::vector<int>, DType, Shape>, Value> known_;
};

}  // namespace

void simplify(Function& function) {
  Simplifier(function).run();
  remove_dead_code(function);
}

}  // namespace safetile::detail::ir
