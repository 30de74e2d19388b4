#include "ir/verifier.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, std::string_view after)
      : function_(function), after_(after), visible_(function.types.size()), defined_(function.types.size()) {}

  void verify(const Block& block) {
    const std::size_t outer = scope_.size();
    define(block.arguments);
    for (const Op& op : block.ops) {
      op_ = &op;
      use(op.operands);
      for (const Block& region : op.regions) verify(region);
      op_ = &op;
      define(op.results);
      verify_types(op);
    }
    use(block.yields);
    for (; scope_.size() > outer; scope_.pop_back()) visible_[scope_.back()] = false;
  }

 private:
  void rule(bool holds, const char* what) const {
    if (holds) return;
    const char* name = op_ == nullptr ? "the body" : info(op_->code).name;
    internal_error(describe(function_, op_ == nullptr ? Location{} : op_->location,
                            fmt::format("after {}, {} breaks the rule that {}", after_, name, what)));
  }

  void define(const Values& values) {
    for (const Value value : values) {
      rule(value >= 0 && value < std::ssize(defined_) && !defined_[value], "a value is defined once");
      visible_[value] = defined_[value] = true;
      scope_.push_back(value);
    }
  }

  void use(const Values& values) const {
    for (const Value value : values) {
      rule(value >= 0 && value < std::ssize(visible_) && visible_[value], "a value is defined before its use");
    }
  }

  const Type& type(Value value) const { return function_.type(value); }

  bool same_types(const Values& a, const Values& b) const {
    return std::ranges::equal(a, b, [&](Value x, Value y) { return type(x) == type(y); });
  }

  void verify_types(const Op& op) const {
    const OpInfo& about = info(op.code);
    rule(about.operand_count == variadic || about.operand_count == std::ssize(op.operands), "operands are counted");
    if (about.form <= Form::rearrange || about.form == Form::product) rule(op.results.size() == 1, "it has one result");
    if (is_elementwise(op.code)) return verify_elementwise(op);
    switch (about.form) {
      case Form::leaf: return rule(type(op.result()).is_scalar() != (op.code == Opcode::iota), "only iota is a tile");
      case Form::rearrange: return verify_rearrange(op);
      case Form::fold: return verify_fold(op);
      case Form::product: return verify_product(op);
      case Form::control: return verify_control(op);
      case Form::assertion: return rule(type(op.operands[0]).dtype == DType::boolean, "a condition is bool");
      case Form::output: return verify_output(op);
      default: return verify_access(op);
    }
  }

  void verify_elementwise(const Op& op) const {
    const OpInfo& about = info(op.code);
    const Type& result = type(op.result());
    const DType operand = type(op.operands.back()).dtype;
    rule(accepts(about.domain, operand), "operands are in its domain");
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const DType wanted = op.code == Opcode::select && i == 0 ? DType::boolean : operand;
      rule(type(op.operands[i]) == Type{wanted, result.shape}, "operands have one type and shape");
    }
    if (op.code == Opcode::bitcast) rule(size_of(operand) == size_of(result.dtype), "a bitcast keeps the size");
    if (about.form != Form::conversion) {
      rule(result.dtype == (about.form == Form::compare ? DType::boolean : operand), "the result's type follows");
    }
  }

  void verify_rearrange(const Op& op) const {
    const Type& from = type(op.operands[0]);
    const Type& to = type(op.result());
    rule(from.dtype == to.dtype, "rearranging keeps the element type");
    if (op.code == Opcode::broadcast) {
      rule((from.is_scalar() || from.rank() == to.rank()) && broadcast_shapes(from.shape, to.shape) == to.shape,
           "only axes of extent 1 grow");
    } else if (op.code == Opcode::extract) {
      rule(op.operands.size() == 2 ||
               (op.operands.size() == 3 && type(op.operands[2]) == Type{DType::boolean, to.shape}),
           "it has positions, and perhaps a mask");
      rule(type(op.operands[1]) == Type{DType::i64, to.shape}, "positions are i64 in the result's shape");
    } else if (op.code == Opcode::insert) {
      const Shape& shape = type(op.operands[1]).shape;
      rule(from == to && type(op.operands[1]).dtype == DType::i64 && type(op.operands[2]) == Type{to.dtype, shape} &&
               type(op.operands[3]) == Type{DType::boolean, shape},
           "positions, values and mask agree");
    } else {
      rule(element_count(from.shape) == element_count(to.shape), "it keeps the number of elements");
    }
  }

  void verify_fold(const Op& op) const {
    const std::size_t count = op.results.size();
    rule(count > 0 && op.operands.size() == 2 * count && op.regions.size() == 1, "each tile has an identity");
    const Block& combiner = op.regions[0];
    rule(combiner.arguments.size() == 2 * count && combiner.yields.size() == count, "the combiner takes pairs");
    Shape shape = type(op.operands[0]).shape;
    rule(op.attributes.axis >= 0 && op.attributes.axis < std::ssize(shape), "the axis exists");
    if (op.code == Opcode::reduce) shape[op.attributes.axis] = 1;
    for (std::size_t i = 0; i < count; ++i) {
      const Type scalar{type(op.operands[i]).dtype};
      rule(type(op.operands[i]).shape == type(op.operands[0]).shape && type(op.results[i]) == Type{scalar.dtype, shape},
           "tiles have one shape");
      for (const Value value :
           {op.operands[count + i], combiner.arguments[i], combiner.arguments[count + i], combiner.yields[i]}) {
        rule(type(value) == scalar, "the combiner works on scalars of the tile's type");
      }
    }
    for (const Op& inner : combiner.ops) {
      rule((is_elementwise(inner.code) || info(inner.code).form == Form::leaf) && type(inner.result()).is_scalar(),
           "a combiner is element-wise");
    }
  }

  void verify_product(const Op& op) const {
    const Type& a = type(op.operands[0]);
    const Type& b = type(op.operands[1]);
    rule(a.rank() == 2 && b.rank() == 2 && a.dtype == b.dtype && a.shape[1] == b.shape[0], "a is [M,K] and b is [K,N]");
    const Type sum{accumulator_type(a.dtype), {a.shape[0], b.shape[1]}};
    rule(type(op.operands[2]) == sum && type(op.result()) == sum, "the sum is [M,N]");
  }

  void verify_control(const Op& op) const {
    if (op.code == Opcode::branch) {
      rule(op.regions.size() == 2 && type(op.operands[0]) == Type{DType::boolean}, "it has a condition and two arms");
      for (const Block& arm : op.regions) rule(same_types(arm.yields, op.results), "both arms yield the results");
      return;
    }
    const std::size_t counted = op.code == Opcode::for_loop ? 1 : 0;
    const std::size_t count = op.results.size();
    rule(op.regions.size() == 1 && op.operands.size() == count + counted &&
             op.regions[0].arguments.size() == count + counted && op.regions[0].yields.size() == count + 1 - counted,
         "a loop carries one value for each result");
    rule(same_types(carried_initial(op), op.results) && same_types(carried_arguments(op), op.results) &&
             same_types(carried_yields(op), op.results),
         "carried values keep their types");
    rule(
        counted == 1 ? type(op.operands[0]) == Type{DType::i64} : type(op.regions[0].yields[0]) == Type{DType::boolean},
        "a loop is steered by a scalar");
  }

  void verify_output(const Op& op) const {
    rule(!op.operands.empty() && type(op.operands.back()).dtype == DType::boolean, "the mask is bool");
    for (std::size_t i = 0; i + 1 < op.operands.size(); ++i) {
      const Type& value = type(op.operands[i]);
      rule(size_of(value.dtype) == 8 && value.shape == type(op.operands.back()).shape, "values are 64-bit tiles");
    }
  }

  void verify_access(const Op& op) const {
    const int index = op.attributes.parameter;
    rule(index >= 0 && index < std::ssize(function_.parameters) && op.operands.size() >= 2, "it names a parameter");
    const Parameter& parameter = function_.parameters[index];
    const bool reads = info(op.code).effect == Effect::read;
    const bool block = info(op.code).form == Form::block_access;
    if (parameter.kind == ParameterKind::atomic) {
      rule(!block, "every access to an Atomic is indexed");
    } else {
      rule(op.code != Opcode::atomic && (parameter.kind == ParameterKind::mut || reads), "only a Mut is written");
    }
    const Shape& shape = accessed_shape(function_, op);
    const Type tile{parameter.dtype, shape};
    const std::size_t coordinates = (block ? 4 : 1) * static_cast<std::size_t>(parameter.rank);
    const std::size_t others = op.attributes.combine == Combine::compare_exchange ? 3 : 2;
    rule(op.operands.size() == coordinates + others && (!block || tile.rank() == parameter.rank), "ranks agree");
    for (std::size_t i = 0; i < coordinates; ++i) {
      rule(type(op.operands[i]) == Type{DType::i64, block ? Shape{} : shape}, "coordinates are i64");
    }
    rule(type(op.operands.back()).dtype == DType::boolean, "the mask is bool");
    rule(type(op.operands[op.operands.size() - 2]) == (reads ? Type{parameter.dtype} : tile), "data has its type");
    for (const Value result : op.results) rule(type(result) == tile, "the result has the parameter's type");
  }

  const Function& function_;
  std::string_view after_;
  const Op* op_ = nullptr;
  std::vector<bool> visible_;
  std::vector<bool> defined_;
  Values scope_;
};

}  // namespace

void verify(const Function& function, std::string_view after) { Verifier(function, after).verify(function.body); }

}  // namespace safetile::detail::ir
