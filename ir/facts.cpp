#include "ir/facts.hpp"

#include <safetile/element.hpp>

#include <algorithm>
#include <bit>

#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

constexpr std::int64_t largest_divisor = std::int64_t{1} << 30;
// No address space is this large, and a launch refuses longer broadcast axes.
constexpr Wide wide_limit = Wide{1} << 62;
// Bounds the cost of the analysis, and keeps its products inside 128 bits.
constexpr std::size_t most_terms = 6;
constexpr Wide largest_coefficient = Wide{1} << 40;

Wide exact(DType type, Bits bits) { return is_signed(type) ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits}; }

Interval hull(std::initializer_list<Wide> points) { return {std::min(points), std::max(points)}; }

Wide magnitude(const Interval& interval) { return std::max(-interval.min, interval.max); }

Interval product(const Interval& a, const Interval& b) {
  return hull({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
}

}  // namespace

Interval Interval::of(DType type) {
  return is_float(type) ? Interval::of(DType::i64) : Interval{exact(type, lowest(type)), exact(type, highest(type))};
}

Facts::Facts(const Function& function, const Specialization& specialization)
    : function_(function), specialization_(specialization), entries_(function.types.size()) {
  analyse(function.body);
}

void Facts::set_opaque(Value value, Interval interval) {
  Entry& entry = entries_[value];
  entry.interval = interval;
  entry.affine = function_.type(value).is_scalar() && interval.min != interval.max ? Affine{{{value, 1}}, {}}
                                                                                   : Affine{{}, interval};
}

void Facts::analyse(const Block& block) {
  for (const Op& op : block.ops) {
    for (const Value result : op.results) set_opaque(result, Interval::of(function_.type(result).dtype));
    for (const Block& region : op.regions) {
      for (const Value argument : region.arguments) set_opaque(argument, Interval::of(function_.type(argument).dtype));
      if (op.code == Opcode::for_loop) {
        set_opaque(region.arguments[0], {0, std::max<Wide>(interval(op.operands[0]).max - 1, 0)});
        entries_[region.arguments[0]].limit = op.operands[0];
      }
      analyse(region);
    }
    if (op.regions.empty() && op.results.size() == 1 && !is_float(function_.type(op.result()).dtype)) analyse(op);
  }
}

void Facts::analyse(const Op& op) {
  const Value value = op.result();
  Entry& entry = entries_[value];
  if (info(op.code).form == Form::rearrange && op.operands.size() <= 2) {
    entry = entries_[op.operands[0]];
    return;
  }
  if (info(op.code).form != Form::leaf && !is_elementwise(op.code)) return;
  entry.divisor = find_divisor(op);
  const Interval found = info(op.code).form == Form::leaf ? leaf_interval(op) : elementwise_interval(op);
  if (!found.is_within(entry.interval)) return;  // It may wrap.
  set_opaque(value, found);
  if (info(op.code).form == Form::leaf) return;

  const Entry& a = entries_[op.operands.front()];
  const Entry& b = entries_[op.operands.back()];
  Affine affine = entry.affine;
  if (op.code == Opcode::add || op.code == Opcode::sub) {
    affine = combine(a.affine, b.affine, op.code == Opcode::add ? 1 : -1);
  } else if (op.code == Opcode::mul && b.interval.min == b.interval.max &&
             magnitude(b.interval) < largest_coefficient) {
    affine = combine({}, a.affine, b.interval.min);
  } else if (op.code == Opcode::cast && is_integer(function_.type(op.operands[0]).dtype) &&
             is_integer(function_.type(value).dtype)) {
    affine = a.affine;
    entry.upper_bounds = op.operands;
  } else if (op.code == Opcode::min || (op.code == Opcode::bit_and && a.interval.min >= 0 && b.interval.min >= 0)) {
    entry.upper_bounds = op.operands;
  } else if (op.code == Opcode::bit_and && (a.interval.min >= 0 || b.interval.min >= 0)) {
    entry.upper_bounds = {op.operands[a.interval.min >= 0 ? 0 : 1]};
  } else if (op.code == Opcode::max || op.code == Opcode::select) {
    entry.choices.assign(op.operands.end() - 2, op.operands.end());
  } else if (op.code == Opcode::rem && b.interval.min > 0) {
    entry.limit = op.operands[1];
  }
  const bool tame = std::ranges::all_of(
      affine.terms, [](const auto& term) { return magnitude({term.second, term.second}) < largest_coefficient; });
  if (tame && affine.terms.size() <= most_terms && magnitude(affine.rest) < wide_limit * 8) {
    entry.affine = std::move(affine);
    const Interval sharper = bounds(entry.affine);
    entry.interval = {std::max(found.min, sharper.min), std::min(found.max, sharper.max)};
  }
}

Interval Facts::leaf_interval(const Op& op) const {
  const Type& type = function_.type(op.result());
  const Wide limit = specialization_.narrow ? Wide{narrow_limit} : wide_limit;
  switch (op.code) {
    case Opcode::constant: return hull({exact(type.dtype, op.attributes.bits)});
    case Opcode::iota: return {0, type.shape[op.attributes.axis] - 1};
    case Opcode::extent: {
      const Parameter& parameter = function_.parameters[op.attributes.parameter];
      const ArgumentFacts& argument = specialization_.arguments[op.attributes.parameter];
      const bool tiled = parameter.kind == ParameterKind::mut && parameter.extents[op.attributes.axis] != dyn &&
                         parameter.placement.axis != op.attributes.axis && !argument.has_spare_programs;
      return {tiled || argument.regular ? 1 : 0, limit};
    }
    case Opcode::argument:
      if (function_.parameters[op.attributes.parameter].kind == ParameterKind::scalar) return Interval::of(type.dtype);
      return {1, limit + vector_bytes};
    case Opcode::program_id:
    case Opcode::grid_extent: {
      Wide programs = std::min<Wide>(limit, specialization_.most_programs);
      for (std::size_t i = 0; i < function_.parameters.size(); ++i) {
        const Parameter& parameter = function_.parameters[i];
        for (int axis = 0; axis < parameter.rank && parameter.kind == ParameterKind::mut; ++axis) {
          const ArgumentFacts& argument = specialization_.arguments[i];
          if (argument.partition.grid_axis[axis] != op.attributes.axis) continue;
          if (parameter.placement.axis == axis || argument.partition.is_chunked(axis)) continue;
          const int tile = parameter.extents[axis];
          if (tile == dyn && argument.has_spare_programs) continue;
          programs = std::min(programs, tile == dyn ? 1 : (limit + tile - 1) / tile);
        }
      }
      return op.code == Opcode::program_id ? Interval{0, programs - 1} : Interval{1, programs};
    }
    default: return Interval::of(type.dtype);
  }
}

Interval Facts::elementwise_interval(const Op& op) const {
  const DType dtype = function_.type(op.result()).dtype;
  const Interval unknown = Interval::of(dtype);
  if (is_float(function_.type(op.operands.back()).dtype)) return unknown;
  const Interval a = interval(op.operands.front());
  const Interval b = interval(op.operands.back());
  const bool natural = a.min >= 0 && b.min >= 0;
  switch (op.code) {
    case Opcode::neg: return {-a.max, -a.min};
    case Opcode::abs: return {std::max<Wide>(a.min, 0), magnitude(a)};
    case Opcode::add: return {a.min + b.min, a.max + b.max};
    case Opcode::sub: return {a.min - b.max, a.max - b.min};
    case Opcode::mul:
      return magnitude(a) <= 2 * wide_limit && magnitude(b) <= 2 * wide_limit ? product(a, b)
                                                                              : Interval{unknown.min, unknown.max + 1};
    case Opcode::div:
      if (b.min > 0) return hull({a.min / b.min, a.min / b.max, a.max / b.min, a.max / b.max});
      return {natural ? 0 : -magnitude(a), magnitude(a)};
    case Opcode::rem: {
      const Wide below = std::max<Wide>(magnitude(b) - 1, 0);
      return {std::clamp<Wide>(a.min, -below, 0), std::clamp<Wide>(a.max, 0, below)};
    }
    case Opcode::min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Opcode::max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Opcode::bit_and:
      if (natural) return {0, std::min(a.max, b.max)};
      return a.min >= 0 || b.min >= 0 ? Interval{0, a.min >= 0 ? a.max : b.max} : unknown;
    case Opcode::bit_or:
    case Opcode::bit_xor:
      return natural ? Interval{0, (Wide{1} << std::bit_width(static_cast<Bits>(a.max | b.max))) - 1} : unknown;
    case Opcode::shl:
      if (natural && b.max < std::min(32, 8 * size_of(dtype))) return {a.min << b.min, a.max << b.max};
      return unknown;
    case Opcode::shr:
      if (b.min == b.max && b.min >= 0 && b.min < 64) return {a.min >> b.min, a.max >> b.min};
      return natural && b.min < 64 ? Interval{0, a.max >> b.min} : hull({a.min, a.max, 0});
    case Opcode::select: return hull({interval(op.operands[1]).min, interval(op.operands[1]).max, b.min, b.max});
    case Opcode::cast: return dtype == DType::boolean ? unknown : a;
    default: return unknown;
  }
}

std::int64_t Facts::find_divisor(const Op& op) const {
  if (op.code == Opcode::constant) return std::int64_t{1} << std::countr_zero(op.attributes.bits | largest_divisor);
  if (op.code == Opcode::argument) return specialization_.arguments[op.attributes.parameter].scalar_divisor;
  if (op.code == Opcode::extent) {
    const ArgumentFacts& argument = specialization_.arguments[op.attributes.parameter];
    const bool whole = argument.whole_vectors && argument.unit_axis == op.attributes.axis;
    return whole ? vector_bytes / size_of(function_.parameters[op.attributes.parameter].dtype) : 1;
  }
  if (op.operands.empty() || !is_integer(function_.type(op.operands.back()).dtype) ||
      !is_integer(function_.type(op.result()).dtype)) {
    return 1;
  }
  const std::int64_t a = divisor(op.operands[op.code == Opcode::select ? 1 : 0]);
  const std::int64_t b = divisor(op.operands.back());
  switch (op.code) {
    case Opcode::mul: return std::min(a * b, largest_divisor);
    case Opcode::bit_and: return std::max(a, b);
    case Opcode::shl: return std::min(a << std::clamp<Wide>(interval(op.operands[1]).min, 0, 30), largest_divisor);
    case Opcode::div:
    case Opcode::shr: {
      const Interval by = interval(op.operands[1]);
      const bool is_small = by.min == by.max && by.min > 0 && by.min < (op.code == Opcode::shr ? 30 : largest_divisor);
      const auto factor = static_cast<std::int64_t>(!is_small ? 0 : op.code == Opcode::shr ? 1 << by.min : by.min);
      const bool is_exact = factor != 0 && a % factor == 0;
      return is_exact ? a / factor : 1;
    }
    case Opcode::rem:
    case Opcode::bit_or:
    case Opcode::bit_xor:
    case Opcode::neg:
    case Opcode::abs:
    case Opcode::cast:
    case Opcode::add:
    case Opcode::sub:
    case Opcode::min:
    case Opcode::max:
    case Opcode::select: return std::min(a, b);
    default: return 1;
  }
}

Facts::Affine Facts::combine(Affine a, const Affine& b, Wide factor) {
  for (const auto& [value, coefficient] : b.terms) {
    a.terms[value] += coefficient * factor;
    if (a.terms[value] == 0) a.terms.erase(value);
  }
  const Interval scaled = product(b.rest, {factor, factor});
  a.rest = {a.rest.min + scaled.min, a.rest.max + scaled.max};
  return a;
}

Interval Facts::bounds(const Affine& affine) const {
  Interval sum = affine.rest;
  for (const auto& [value, coefficient] : affine.terms) {
    const Interval term = product(interval(value), {coefficient, coefficient});
    sum = {sum.min + term.min, sum.max + term.max};
  }
  return sum;
}

// For every pair of an element of `a` and one of `b`, so that it holds however either was rearranged.
bool Facts::always_at_most(Value a, std::int64_t margin, Value b, int depth) const {
  const Entry& entry = entries_[a];
  if (entry.interval.max + margin <= interval(b).min) return true;
  if (bounds(combine(entries_[b].affine, entry.affine, -1)).min >= margin) return true;
  if (depth == 0) return false;
  const auto holds = [&](Value other) { return always_at_most(other, margin, b, depth - 1); };
  return std::ranges::any_of(entry.upper_bounds, holds) ||
         (!entry.choices.empty() && std::ranges::all_of(entry.choices, holds)) ||
         (entry.limit != no_value && always_at_most(entry.limit, margin - 1, b, depth - 1));
}

bool Facts::proves_at_most(Value a, std::int64_t margin, Value b) const {
  constexpr int depth = 3;
  return (a == b && margin <= 0) || always_at_most(a, margin, b, depth);
}

}  // namespace safetile::detail::ir
