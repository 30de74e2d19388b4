#include "backends/gpu/lanes/fixed_values.hpp"

#include <safetile/element.hpp>

#include <algorithm>

#include "ir/interpreter.hpp"
#include "ir/lane_profile.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Shape;
using ir::Value;

template <class Element>
std::vector<Element> spread(const std::vector<Element>& elements, Shape from, const Shape& to) {
  const auto count = static_cast<std::size_t>(ir::element_count(to));
  if (elements.size() == count) return elements;
  if (elements.size() == 1) return std::vector<Element>(count, elements.front());
  from.insert(from.begin(), to.size() - from.size(), 1);
  const std::vector<int> strides = ir::row_major_strides(from);
  std::vector<Element> wide(count);
  for (std::size_t lane = 0; lane < count; ++lane) {
    std::size_t source = 0;
    std::size_t rest = lane;
    for (std::size_t axis = to.size(); axis-- > 0; rest /= to[axis])
      source += rest % to[axis] % from[axis] * strides[axis];
    wide[lane] = elements[source];
  }
  return wide;
}

}  // namespace

FixedValues::FixedValues(const ir::Function& function, const Expressions& expressions)
    : function_(function), expressions_(expressions) {
  std::vector<const Op*> small;
  ir::Values wanted;
  ir::walk(function.body, [&](const Op& op) {
    if (op.results.size() != 1 || expressions.source(op.result()) != op.result()) return;
    const ir::Type& type = function.type(op.result());
    if (is_float(type.dtype) || ir::element_count(type.shape) > ir::most_lanes) return;
    small.push_back(&op);
    wanted.push_back(op.result());
  });
  elements_ = ir::evaluate_constants(function, wanted);
  for (const Op* op : small) {
    if (function.type(op->result()).dtype != DType::boolean) continue;
    Truths found = find_truths(*op);
    if (std::ranges::count(found, Truth::unknown) < std::ssize(found)) truths_[op->result()] = std::move(found);
  }
}

std::vector<Bits> FixedValues::elements(Value value, const Shape& shape) const {
  const Value source = expressions_.source(value);
  return spread(elements_.at(source), function_.type(source).shape, shape);
}

Truths FixedValues::truths(Value condition, const Shape& shape) const {
  const auto found = truths_.find(expressions_.source(condition));
  if (found == truths_.end()) return spread(Truths{Truth::unknown}, {}, shape);
  return spread(found->second, function_.type(found->first).shape, shape);
}

Truths FixedValues::find_truths(const Op& op) const {
  Truths found;
  if (is_fixed(op.result())) {
    for (const Bits bits : elements_.at(op.result())) found.push_back(bits != 0 ? Truth::yes : Truth::no);
    return found;
  }
  if (op.code != Opcode::bit_and && op.code != Opcode::bit_or && op.code != Opcode::bit_not) return found;
  const Shape& shape = function_.type(op.result()).shape;
  found = truths(op.operands.front(), shape);
  std::ranges::transform(found, truths(op.operands.back(), shape), found.begin(), [&](Truth a, Truth b) {
    if (op.code == Opcode::bit_not) return a == Truth::unknown ? a : a == Truth::no ? Truth::yes : Truth::no;
    return op.code == Opcode::bit_and ? std::min(a, b) : std::max(a, b);
  });
  return found;
}

}  // namespace safetile::detail::gpu
