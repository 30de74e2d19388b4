#include "backends/gpu/lanes/linear_forms.hpp"

#include <safetile/element.hpp>

#include <algorithm>
#include <bit>

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;
using ir::Wide;

constexpr std::size_t most_terms = 16;
// With these few terms, it keeps exact sums inside 128 bits.
constexpr Wide largest_coefficient = Wide{1} << 40;

bool is_word_or_wider(DType dtype) { return is_integer(dtype) && size_of(dtype) >= 4; }

LinearForm plus_multiple(LinearForm sum, const LinearForm& added, Bits factor) {
  const auto add_to = [&](std::int64_t& total, std::int64_t part) {
    total = static_cast<std::int64_t>(static_cast<Bits>(total) + static_cast<Bits>(part) * factor);
  };
  add_to(sum.constant, added.constant);
  for (const auto& [term, coefficient] : added.terms) add_to(sum.terms[term], coefficient);
  std::erase_if(sum.terms, [](const auto& entry) { return entry.second == 0; });
  return sum;
}

}  // namespace

LinearForm LinearForm::low_word() const {
  LinearForm low{{}, static_cast<std::int32_t>(constant)};
  for (const auto& [term, coefficient] : terms) {
    if (const auto cut = static_cast<std::int32_t>(coefficient); cut != 0) low.terms[term] = cut;
  }
  return low;
}

LinearForms::LinearForms(const ir::Function& function, const Expressions& expressions, const ir::Facts& facts)
    : function_(function), expressions_(expressions), facts_(facts), forms_(function.types.size()) {
  const auto make_opaque = [&](const ir::Values& values) {
    for (const Value value : values) forms_[value] = {{{{value}, 1}}};
  };
  ir::walk(function.body, [&](const Op& op) {
    make_opaque(op.results);
    for (const ir::Block& region : op.regions) make_opaque(region.arguments);
    if (op.results.size() != 1 || !is_word_or_wider(function.type(op.result()).dtype)) return;
    if (const std::optional<LinearForm> form = find(op); form && form->terms.size() <= most_terms)
      forms_[op.result()] = size_of(function.type(op.result()).dtype) == 4 ? form->low_word() : *form;
  });
}

std::optional<LinearForm> LinearForms::find(const Op& op) {
  if (op.code == Opcode::constant) return LinearForm{{}, static_cast<std::int64_t>(op.attributes.bits)};
  if (!ir::is_elementwise(op.code)) return std::nullopt;
  const DType from = function_.type(op.operands.back()).dtype;
  if (!is_word_or_wider(from)) return std::nullopt;
  const LinearForm& a = of(op.operands.front());
  const std::optional<Bits> number = expressions_.constant(op.operands.back());
  switch (op.code) {
    case Opcode::add: return plus_multiple(a, of(op.operands[1]), 1);
    case Opcode::sub: return plus_multiple(a, of(op.operands[1]), ~Bits{0});
    case Opcode::neg: return plus_multiple({}, a, ~Bits{0});
    case Opcode::mul: return number ? std::optional(plus_multiple({}, a, *number)) : std::nullopt;
    case Opcode::shl:
      return number && *number < 32 ? std::optional(plus_multiple({}, a, Bits{1} << *number)) : std::nullopt;
    case Opcode::cast: return size_of(function_.type(op.result()).dtype) > size_of(from) ? widen(op) : a;
    default: return std::nullopt;
  }
}

LinearForm LinearForms::widen(const Op& cast) {
  const DType from = function_.type(cast.operands[0]).dtype;
  LinearForm form = of(cast.operands[0]);
  if (stays_within(form, from)) return form;
  // The integers of one aligned run wrap together.
  const std::int64_t run = form.constant & -std::int64_t{divisor(form.terms)};
  const Value counter = wrap_counters_.try_emplace({form.terms, run, from}, cast.result()).first->second;
  form.terms[{counter, true}] = std::int64_t{1} << 32;
  return form;
}

int LinearForms::divisor(const Terms& terms) const {
  Bits multiples = ir::vector_bytes;
  for (const auto& [term, coefficient] : terms) {
    multiples |= static_cast<Bits>(coefficient) * (term.counts_wraps ? 1 : facts_.divisor(term.value));
  }
  return 1 << std::countr_zero(multiples);
}

bool LinearForms::stays_within(const LinearForm& form, DType dtype) const {
  ir::Interval sum{form.constant, form.constant};
  for (const auto& [term, coefficient] : form.terms) {
    if (coefficient > largest_coefficient || coefficient < -largest_coefficient) return false;
    const ir::Interval range = term.counts_wraps ? ir::Interval::of(DType::i64) : facts_.interval(term.value);
    sum.min += coefficient * (coefficient > 0 ? range.min : range.max);
    sum.max += coefficient * (coefficient > 0 ? range.max : range.min);
  }
  return sum.is_within(ir::Interval::of(dtype));
}

}  // namespace safetile::detail::gpu
