#include "fusion/elements.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fusion/refusal.hpp"
#include "ir/diagnostics.hpp"
#include "ir/passes/bind_partitions.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::fusion {
namespace {

/// Keeps the recursion within a thread's stack.
constexpr int deepest_formula = 600;

[[noreturn]] void refuse(const ir::Op& op, std::string_view what) {
  throw Refusal{Reason::form, fmt::format("{} at {} ties it to its tiles", what, ir::to_string(op.location))};
}

ir::Function with_partitions_bound(const Stage& stage) {
  ir::Specialization facts{.arguments = {}, .narrow = false, .grid_rank = static_cast<std::int8_t>(stage.tiling.rank)};
  for (int i = 0; i < stage.parameter_count(); ++i) {
    facts.arguments.push_back({.partition = stage.operands[i].partition,
                               .has_spare_programs = stage.is_mut(i) && stage.has_spare_programs(i)});
  }
  ir::Function function = stage.function;
  ir::bind_partitions(function, facts);
  return function;
}

bool is_combiner(Opcode code) { return ir::is_commutative(code) && ir::info(code).form == ir::Form::map; }

/// Whether a count comes from data, and may be far more than the stage's tensors have use for.
bool is_open_ended(const Stage& stage, Expr count) {
  const auto is_data = [](Expr node) { return node->kind == Kind::load || node->kind == Kind::argument; };
  const auto is_shorter = [&](const Operand& operand) { return operand.view.layout.size() < count->range.max; };
  return std::ranges::any_of(nodes_of({count}), is_data) && std::ranges::all_of(stage.operands, is_shorter);
}

}  // namespace

Elements::Elements(Formulas& formulas, const Stage& stage)
    : formulas_(formulas),
      stage_(stage),
      function_(with_partitions_bound(stage)),
      definitions_(ir::find_definitions(function_)) {
  for (const std::int64_t extent : stage.tiling.grid) programs_.push_back(formulas.variable(extent));
  ir::walk(function_.body, [&](const ir::Op& op) {
    if (op.code != Opcode::for_loop) return;
    for (const ir::Value argument : op.regions[0].arguments) loops_[argument] = &op;
  });
}

Exprs Elements::lanes(const ir::Shape& shape) {
  Exprs variables;
  for (const int extent : shape) variables.push_back(formulas_.variable(extent));
  return variables;
}

Expr Elements::at(ir::Value tile, const Exprs& position) {
  if (const auto known = known_.find({tile, position}); known != known_.end()) return known->second;
  if (depth_ >= deepest_formula) throw Refusal{Reason::cost, "its chain of operations is too long"};
  struct Deeper {
    int& depth;
    ~Deeper() { --depth; }
  } const deeper{++depth_};
  const ir::Op* const op = definitions_[tile];
  const Expr element = op != nullptr ? compute(*op, tile, position) : region_argument(tile, position);
  return known_[{tile, position}] = element;
}

Expr Elements::region_argument(ir::Value argument, const Exprs& position) {
  const DType dtype = function_.type(argument).dtype;
  if (!loops_.contains(argument)) return formulas_.unknown(dtype);
  const ir::Op& loop = *loops_.at(argument);
  const ir::Values& arguments = loop.regions[0].arguments;
  const Expr turns = at(loop.operands[0], {});
  if (argument == arguments[0]) {
    const bool is_bounded = turns->range.max > 0 && turns->range.max < max_extent;
    return is_bounded ? formulas_.variable(static_cast<std::int64_t>(turns->range.max)) : formulas_.unknown(dtype);
  }
  if (!turns->is_constant(1)) return formulas_.unknown(dtype);
  return at(loop.operands[std::ranges::find(arguments, argument) - arguments.begin()], position);
}

Expr Elements::compute(const ir::Op& op, ir::Value tile, const Exprs& position) {
  if (ir::is_elementwise(op.code)) {
    Exprs args;
    for (const ir::Value operand : op.operands) args.push_back(at(operand, position));
    return formulas_.apply(op.code, std::move(args), function_.type(tile).dtype);
  }
  if (ir::info(op.code).form == ir::Form::leaf) return leaf(op, position);
  const auto result = static_cast<std::size_t>(std::ranges::find(op.results, tile) - op.results.begin());
  switch (op.code) {
    case Opcode::broadcast:
    case Opcode::reshape:
    case Opcode::permute:
    case Opcode::extract: return rearranged(op, position);
    case Opcode::load:
    case Opcode::gather: return read(op, position);
    case Opcode::reduce: return folded(op, position);
    case Opcode::mma: return multiplied(op, position);
    case Opcode::for_loop: return accumulated(op, result, position);
    case Opcode::branch: {
      Exprs args{at(op.operands[0], {})};
      for (const ir::Block& arm : op.regions) args.push_back(at(arm.yields[result], position));
      return formulas_.apply(Opcode::select, std::move(args));
    }
    default: refuse(op, fmt::format("the {}", ir::info(op.code).name));
  }
}

Expr Elements::leaf(const ir::Op& op, const Exprs& position) {
  const ir::Attributes& about = op.attributes;
  const DType dtype = function_.type(op.result()).dtype;
  switch (op.code) {
    case Opcode::constant: return formulas_.constant(dtype, about.bits);
    case Opcode::iota: return position[about.axis];
    case Opcode::program_id: return programs_[about.axis];
    case Opcode::grid_extent: return formulas_.index(stage_.tiling.grid[about.axis]);
    case Opcode::extent: return formulas_.index(stage_.view(about.parameter).layout.extents[about.axis]);
    default: {
      const Operand& operand = stage_.operands[about.parameter];
      if (operand.value) return formulas_.constant(dtype, *operand.value);
      return operand.scalar >= 0 ? formulas_.argument(dtype, operand.scalar)
                                 : formulas_.constant(dtype, operand.chunk_length);
    }
  }
}

Expr Elements::rearranged(const ir::Op& op, const Exprs& position) {
  const ir::Shape& from = function_.type(op.operands[0]).shape;
  Exprs source(from.size(), formulas_.index(0));
  if (op.code == Opcode::broadcast || op.code == Opcode::permute) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const std::size_t own = op.code == Opcode::permute ? op.attributes.axes[axis] : axis;
      if (from[own] > 1) source[own] = position[axis];
    }
    return at(op.operands[0], source);
  }
  Linear offset;
  if (op.code == Opcode::extract) {
    offset = Linear::of(at(op.operands[1], position));
  } else {
    const std::vector<int> strides = ir::row_major_strides(function_.type(op.result()).shape);
    for (std::size_t axis = 0; axis < position.size(); ++axis) offset.add(Linear::of(position[axis]), strides[axis]);
  }
  Expr rest = formulas_.sum(offset);
  const std::vector<int> strides = ir::row_major_strides(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    source[axis] = formulas_.quotient(rest, strides[axis]);
    rest = formulas_.remainder(rest, strides[axis]);
  }
  return at(op.operands[0], source);
}

Exprs Elements::indices(const ir::Op& access, const Exprs& position) {
  Exprs found;
  if (ir::info(access.code).form == ir::Form::indexed_access) {
    for (const ir::Value index : ir::IndexedAccess::of(access).indices) found.push_back(at(index, position));
    return found;
  }
  for (const ir::AxisMap& map : ir::BlockAccess::of(access).axes) {
    const Expr origin = at(map.origin, {});
    found.push_back(formulas_.add(origin, formulas_.mul(position[found.size()], at(map.step, {}))));
  }
  return found;
}

Expr Elements::reaches(const ir::Op& access, const Exprs& position) {
  Expr wanted = at(access.operands.back(), position);
  if (ir::info(access.code).form == ir::Form::indexed_access) return wanted;
  const Exprs where = indices(access, position);
  const Layout& layout = stage_.view(access.attributes.parameter).layout;
  for (int axis = 0; const ir::AxisMap& map : ir::BlockAccess::of(access).axes) {
    const Expr low = at(map.low, {});
    const Expr high = at(map.high, {});
    if (low->range.max > 0) wanted = formulas_.both(wanted, formulas_.apply(Opcode::le, {low, where[axis]}));
    if (high->range.min < layout.extents[axis]) wanted = formulas_.both(wanted, formulas_.less(where[axis], high));
    ++axis;
  }
  return wanted;
}

Expr Elements::read(const ir::Op& op, const Exprs& position) {
  if (distrusted_.contains(&op)) refuse(op, "reading what it has written");
  const Expr padding = at(op.operands[op.operands.size() - 2], {});
  const Expr loaded = formulas_.load(stage_.view(op.attributes.parameter), indices(op, position), padding);
  return formulas_.select(reaches(op, position), loaded, padding);
}

Expr Elements::folded(const ir::Op& op, Exprs position) {
  const ir::Block& region = op.regions[0];
  const auto is_plain = [&](const ir::Op& only) {
    return is_combiner(only.code) && region.yields == only.results &&
           std::ranges::is_permutation(only.operands, region.arguments);
  };
  if (region.ops.size() != 1 || !is_plain(region.ops.front())) refuse(op, "a reduction with its own combiner");
  const Expr variable = formulas_.variable(function_.type(op.operands[0]).shape[op.attributes.axis]);
  position[op.attributes.axis] = variable;
  return reduce(region.ops.front().code, variable, at(op.operands[0], position));
}

Expr Elements::multiplied(const ir::Op& op, const Exprs& position) {
  const Expr depth = formulas_.variable(function_.type(op.operands[0]).shape[1]);
  const Expr a = at(op.operands[0], {position[0], depth});
  const Expr sum = reduce(Opcode::add, depth, formulas_.product(a, at(op.operands[1], {depth, position[1]})));
  const Expr start = at(op.operands[2], position);
  return start->is_constant(0) ? sum : formulas_.add(start, sum);
}

// The x of `next = carried op x`; null if `next` is `carried`.
Expr Elements::term_of(Expr next, Expr carried, Opcode& combiner) {
  if (next == carried) return nullptr;
  Exprs args = next->args;
  const auto carries = [&](Expr arg) { return arg->depends_on(carried); };
  if (next->is(Opcode::select) && !carries(args[0])) {
    Exprs terms{args[0], term_of(args[1], carried, combiner), term_of(args[2], carried, combiner)};
    if (combiner == Opcode::constant) return nullptr;
    std::ranges::replace(terms, Expr(), formulas_.constant(next->dtype, ir::identity_of(combiner, next->dtype)));
    return formulas_.apply(Opcode::select, std::move(terms));
  }
  const bool adds = next->is(Opcode::fma) || next->is(Opcode::sub);
  if (next->is(Opcode::fma)) args = {args[2], formulas_.mul(args[0], args[1])};
  if (next->is(Opcode::sub)) args[1] = formulas_.apply(Opcode::neg, {args[1]});
  // Any other multiple of `carried` than 1 leaves some of it in the difference, which is refused below.
  if (next->kind == Kind::sum) args = {carried, formulas_.sub(next, carried)};
  const Opcode code = adds || next->kind == Kind::sum ? Opcode::add : next->code;
  if (next->kind == Kind::operation && !adds && is_combiner(code) && carries(args[1])) std::swap(args[0], args[1]);
  if (next->kind == Kind::reduction || !is_combiner(code) || (combiner != Opcode::constant && combiner != code) ||
      args.size() != 2 || !carries(args[0]) || carries(args[1]))
    throw Refusal{};
  combiner = code;
  const Expr rest = term_of(args[0], carried, combiner);
  return rest == nullptr ? args[1] : formulas_.apply(code, {rest, args[1]});
}

Expr Elements::accumulated(const ir::Op& loop, std::size_t result, const Exprs& position) {
  const Expr turns = at(loop.operands[0], {});
  const Expr start = at(ir::carried_initial(loop)[result], position);
  if (turns->range.max <= 0) return start;
  const Expr next = at(ir::carried_yields(loop)[result], position);
  if (turns->is_constant(1)) return next;
  const Expr counter = at(loop.regions[0].arguments[0], {});
  // A reduction takes every turn that its loop could.
  if (counter->kind != Kind::variable || counter->number == 0 || is_open_ended(stage_, turns))
    refuse(loop, "a loop of unknown length");
  Opcode combiner = Opcode::constant;
  Expr term = nullptr;
  try {
    term = term_of(next, at(ir::carried_arguments(loop)[result], position), combiner);
  } catch (const Refusal&) {
    refuse(loop, "a loop that is no plain sum or maximum");
  }
  if (term == nullptr) return start;
  const Expr identity = formulas_.constant(start->dtype, ir::identity_of(combiner, start->dtype));
  // What other carried values it has stay as unknowns, which no output may have.
  const Expr total = reduce(combiner, counter, formulas_.select(formulas_.less(counter, turns), term, identity));
  return start == identity ? total : formulas_.apply(combiner, {start, total});
}

// A loop over tiles and a reduction within them are one reduction, if the term sees only the whole index.
Expr Elements::reduce(Opcode code, Expr variable, Expr term) {
  if (variable->kind == Kind::constant) return term;
  if ((code == Opcode::max || code == Opcode::min) && term->is(code) && !term->args[0]->depends_on(variable))
    return formulas_.apply(code, {term->args[0], reduce(code, variable, term->args[1])});
  if (term->kind != Kind::reduction || term->code != code) return formulas_.reduce(code, variable, term);
  const Expr inner = term->args[0];
  if (inner->number > max_extent / variable->number) return formulas_.reduce(code, variable, term);
  const Expr whole = formulas_.variable(variable->number * inner->number);
  const auto has_digit = [&](Expr node) {
    return (node->is(Opcode::div) || node->is(Opcode::rem)) && node->dtype == DType::i64 && node->depends_on(whole);
  };
  for (const auto& [high, low] : {std::pair(variable, inner), std::pair(inner, variable)}) {
    const Expr forward = formulas_.quotient(whole, low->number);
    for (const Expr digit : {forward, formulas_.sub(formulas_.index(high->number - 1), forward)}) {
      const Expr joined =
          formulas_.substitute(term->args[1], {{high, digit}, {low, formulas_.remainder(whole, low->number)}});
      if (std::ranges::none_of(nodes_of({joined}), has_digit)) return formulas_.reduce(code, whole, joined);
    }
  }
  return formulas_.reduce(code, variable, term);
}

}  // namespace safetile::detail::fusion
