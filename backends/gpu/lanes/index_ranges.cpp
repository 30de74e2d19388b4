#include "backends/gpu/lanes/index_ranges.hpp"

#include <algorithm>
#include <array>

namespace safetile::detail::gpu {
namespace {

using ir::Interval;
using ir::Op;
using ir::Value;
using ir::Wide;

// With terms and coefficients this small, no sum overflows.
constexpr Interval term_limits{-(Wide{1} << 32), Wide{1} << 32};
constexpr Interval coefficient_limits{-(Wide{1} << 24), Wide{1} << 24};
constexpr Interval factor_limits{0, Wide{1} << 31};
// A value that is known to vary this little is not worth bounding at run time.
constexpr Wide tight = 4096;

}  // namespace

std::optional<Value> IndexRanges::always(const Op& order) {
  const Found lower = of_value(order.operands[0]);
  const Found upper = of_value(order.operands[1]);
  if (!lower || !upper) return std::nullopt;
  return builder_.both(builder_.both(lower->holds, upper->holds),
                       builder_.apply(order.code, {lower->high, upper->low}));
}

IndexRanges::Range IndexRanges::limited(Range range, const Interval& limits) {
  const Value above = builder_.apply(Opcode::le, {builder_.index(static_cast<std::int64_t>(limits.min)), range.low});
  const Value below = builder_.apply(Opcode::le, {range.high, builder_.index(static_cast<std::int64_t>(limits.max))});
  range.holds = builder_.both(range.holds, builder_.both(above, below));
  return range;
}

IndexRanges::Found IndexRanges::of_value(Value value) {
  const DType dtype = builder_.dtype(value);
  const LinearForm& form = loop_.forms.of(value);
  if (dtype == DType::u64 || !Interval{form.constant, form.constant}.is_within(term_limits)) return std::nullopt;
  Range sum{builder_.index(0), builder_.index(0), builder_.boolean(true)};
  for (const auto& [term, coefficient] : form.terms) {
    const Found part = of_term(term);
    if (!part || (!term.counts_wraps && !Interval{coefficient, coefficient}.is_within(coefficient_limits)))
      return std::nullopt;
    const Value factor = builder_.index(coefficient);
    sum = {builder_.add(sum.low, builder_.mul(coefficient > 0 ? part->low : part->high, factor)),
           builder_.add(sum.high, builder_.mul(coefficient > 0 ? part->high : part->low, factor)),
           builder_.both(sum.holds, part->holds)};
  }
  sum.low = builder_.add(sum.low, builder_.index(form.constant));
  sum.high = builder_.add(sum.high, builder_.index(form.constant));
  return dtype == DType::i64 ? sum : limited(sum, Interval::of(dtype));
}

IndexRanges::Found IndexRanges::of_term(const Term& term) {
  if (term.counts_wraps) {
    const Found narrow = of_value(loop_.expressions.maker(term.value)->operands[0]);
    return narrow ? Found({builder_.index(0), builder_.index(0), narrow->holds}) : std::nullopt;
  }
  if (!terms_.contains(term.value)) {
    const Found found = find_term(term.value);
    terms_[term.value] = found ? Found(limited(*found, term_limits)) : std::nullopt;
  }
  return terms_[term.value];
}

IndexRanges::Found IndexRanges::find_term(Value value) {
  const Value yes = builder_.boolean(true);
  if (builder_.dtype(value) == DType::u64) return std::nullopt;
  if (builder_.type(value).is_scalar() && !loop_.inside.contains(value) && outer_(value) != ir::no_value &&
      builder_.is_visible(outer_(value))) {
    const Value only = builder_.cast(outer_(value), DType::i64);
    return Range{only, only, yes};
  }
  if (const auto counted = loop_.trips.find(value); counted != loop_.trips.end()) {
    const Found trips = of_value(counted->second);
    if (!trips) return std::nullopt;
    const Value zero = builder_.index(0);
    return Range{zero, builder_.max(builder_.sub(trips->high, builder_.index(1)), zero), trips->holds};
  }
  const Op* op = loop_.expressions.maker(value);
  const bool is_query = op != nullptr && ir::info(op->code).form == ir::Form::leaf && op->code != Opcode::iota;
  if (is_query) {
    const Value only = builder_.cast(
        builder_.make({.code = op->code, .attributes = op->attributes}, builder_.type(value)), DType::i64);
    return Range{only, only, yes};
  }
  const Interval known = loop_.facts.interval(value);
  if (known.max - known.min < tight && known.is_within(term_limits)) {
    return Range{builder_.index(static_cast<std::int64_t>(known.min)),
                 builder_.index(static_cast<std::int64_t>(known.max)), yes};
  }
  return op == nullptr ? std::nullopt : of_operation(*op);
}

IndexRanges::Found IndexRanges::of_operation(const Op& op) {
  constexpr std::array monotonic{Opcode::mul, Opcode::div, Opcode::rem, Opcode::min, Opcode::max, Opcode::select};
  if (std::ranges::count(monotonic, op.code) == 0) return std::nullopt;
  const Found second = of_value(op.operands.back());
  if (!second) return std::nullopt;
  const Found first = of_value(op.operands[op.operands.size() - 2]);
  if (!first) return std::nullopt;
  const bool scales = op.code == Opcode::mul || op.code == Opcode::div || op.code == Opcode::rem;
  const Range a = scales ? limited(*first, factor_limits) : *first;
  const Range b = scales ? limited(*second, {op.code == Opcode::mul ? 0 : 1, factor_limits.max}) : *second;
  Range range{builder_.index(0), ir::no_value, builder_.both(a.holds, b.holds)};
  if (op.code == Opcode::rem) {
    range.high = builder_.sub(b.high, builder_.index(1));
  } else {
    const bool chooses = op.code == Opcode::select;
    range.low = builder_.apply(chooses ? Opcode::min : op.code, {a.low, op.code == Opcode::div ? b.high : b.low});
    range.high = builder_.apply(chooses ? Opcode::max : op.code, {a.high, op.code == Opcode::div ? b.low : b.high});
  }
  const DType dtype = builder_.dtype(op.result());
  return dtype == DType::i64 ? range : limited(range, Interval::of(dtype));
}

}  // namespace safetile::detail::gpu
