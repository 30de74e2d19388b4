#include "fusion/formula.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "fusion/refusal.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::fusion {
namespace {

ir::Interval range_of_operation(const Node& node) {
  const ir::Interval a = node.args[node.code == Opcode::select ? 1 : 0]->range;
  const ir::Interval b = node.args.back()->range;
  const bool divides = b.min == b.max && b.min > 0;
  switch (node.code) {
    case Opcode::min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Opcode::max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Opcode::select: return {std::min(a.min, b.min), std::max(a.max, b.max)};
    case Opcode::div: return divides ? ir::Interval{a.min / b.min, a.max / b.min} : ir::Interval::of(node.dtype);
    case Opcode::rem:
      return divides ? ir::Interval{a.min < 0 ? 1 - b.min : 0, b.min - 1} : ir::Interval::of(node.dtype);
    case Opcode::cast: return is_float(node.args[0]->dtype) ? ir::Interval::of(node.dtype) : a;
    default: return ir::Interval::of(node.dtype);
  }
}

ir::Interval range_of(const Node& node) {
  const ir::Interval any = ir::Interval::of(node.dtype);
  ir::Interval range = any;
  if (!is_signed(node.dtype)) return any;
  if (node.kind == Kind::constant) range = {node.number, node.number};
  if (node.kind == Kind::variable && node.number > 0) range = {0, node.number - 1};
  if (node.kind == Kind::operation) range = range_of_operation(node);
  if (node.kind == Kind::sum) {
    range = {node.number, node.number};
    for (std::size_t i = 0; i < node.args.size() && range.is_within(any); ++i) {
      const ir::Wide low = node.args[i]->range.min * node.factors[i];
      const ir::Wide high = node.args[i]->range.max * node.factors[i];
      range = {range.min + std::min(low, high), range.max + std::max(low, high)};
    }
  }
  return range.is_within(any) ? range : any;
}

Exprs free_variables(const Node& node) {
  Exprs variables;
  for (const Expr arg : node.args) {
    Exprs joined;
    std::ranges::set_union(variables, arg->variables, std::back_inserter(joined), ById());
    variables = std::move(joined);
  }
  if (node.kind == Kind::reduction) std::erase(variables, node.args[0]);
  if (node.kind == Kind::running || node.kind == Kind::previous) {
    const Expr variable = node.args[0]->args[0];
    variables.insert(std::ranges::lower_bound(variables, variable, ById()), variable);
  }
  return variables;
}

}  // namespace

bool Node::depends_on(Expr variable) const { return std::ranges::binary_search(variables, variable, ById()); }

Exprs nodes_of(const Exprs& roots) {
  std::set<Expr, ById> seen(roots.begin(), roots.end());
  Exprs waiting = roots;
  while (!waiting.empty()) {
    const Expr node = waiting.back();
    waiting.pop_back();
    std::ranges::copy_if(node->args, std::back_inserter(waiting), [&](Expr arg) { return seen.insert(arg).second; });
  }
  // A node is made after its arguments.
  return {seen.begin(), seen.end()};
}

Bits identity_bits(Expr reduction) { return ir::identity_of(reduction->code, reduction->dtype); }

Expr Formulas::add_node(Node node) {
  if (nodes_.size() >= limit_) throw Refusal{Reason::cost, "the fused kernel would be too large"};
  node.id = static_cast<int>(nodes_.size());
  node.range = range_of(node);
  node.variables = free_variables(node);
  node.has_reduction = node.kind == Kind::reduction || std::ranges::any_of(node.args, &Node::has_reduction);
  Node& added = nodes_.emplace_back(std::move(node));
  if (added.kind == Kind::variable) added.variables = {&added};
  return &added;
}

Expr Formulas::intern(Node node) {
  Expr& known = known_[{node.kind, node.dtype, node.code, node.number, node.args, node.factors}];
  if (known == nullptr) known = add_node(std::move(node));
  return known;
}

Expr Formulas::constant(DType dtype, Bits bits) {
  return intern({.dtype = dtype, .number = static_cast<std::int64_t>(ir::normalize(dtype, bits))});
}

Expr Formulas::variable(std::int64_t extent) {
  return extent == 1 ? index(0) : add_node({.kind = Kind::variable, .dtype = DType::i64, .number = extent});
}

Expr Formulas::unknown(DType dtype) { return add_node({.kind = Kind::variable, .dtype = dtype}); }

Expr Formulas::simplify_logic(Opcode code, const Exprs& args) {
  if (code == Opcode::select) {
    const Expr condition = args[0];
    if (condition->kind == Kind::constant) return args[condition->number != 0 ? 1 : 2];
    if (args[1]->is(code) && args[1]->args[0] == condition) return select(condition, args[1]->args[1], args[2]);
    return args[1] == args[2] ? args[1] : nullptr;
  }
  if ((code != Opcode::bit_and && code != Opcode::bit_or) || args[0]->dtype != DType::boolean) return nullptr;
  for (const int side : {0, 1}) {
    if (args[side]->kind != Kind::constant) continue;
    return args[side]->is_constant(code == Opcode::bit_and ? 1 : 0) ? args[1 - side] : args[side];
  }
  return args[0] == args[1] ? args[0] : nullptr;
}

Expr Formulas::apply(Opcode code, Exprs args, DType result) {
  const DType operand = args.back()->dtype;
  const ir::Form form = ir::info(code).form;
  if (form != ir::Form::conversion) result = form == ir::Form::compare ? DType::boolean : operand;
  if (form == ir::Form::conversion && result == operand) return args[0];
  if (std::ranges::all_of(args, [](Expr arg) { return arg->kind == Kind::constant; })) {
    std::array<Bits, 3> bits{};
    std::ranges::transform(args, bits.begin(), [](Expr arg) { return static_cast<Bits>(arg->number); });
    return constant(result, ir::evaluate(code, result, operand, bits[0], bits[1], bits[2]));
  }
  if (const Expr simpler = simplify_logic(code, args)) return simpler;
  if (operand == DType::i64) {
    if (const Expr simpler = simplify_index(code, args)) return simpler;
  }
  // An index that fits a narrower integer comes back unchanged.
  if (code == Opcode::cast && result == DType::i64 && args[0]->is(code) && args[0]->args[0]->dtype == result &&
      is_integer(operand) && args[0]->args[0]->range.is_within(ir::Interval::of(operand)))
    return args[0]->args[0];
  return intern({.kind = Kind::operation, .dtype = result, .code = code, .args = std::move(args)});
}

Expr Formulas::product(Expr a, Expr b) {
  const DType result = accumulator_type(a->dtype);
  if (a->kind == Kind::constant && b->kind == Kind::constant) return mul(cast(a, result), cast(b, result));
  return intern({.kind = Kind::product, .dtype = result, .args = {a, b}});
}

Expr Formulas::reduce(Opcode code, Expr variable, Expr term, const Exprs& mending) {
  if (variable->kind == Kind::constant) return term;
  Exprs args{variable, term};
  args.insert(args.end(), mending.begin(), mending.end());
  return intern({.kind = Kind::reduction, .dtype = term->dtype, .code = code, .args = std::move(args)});
}

Expr Formulas::with_args(Expr node, Exprs args) {
  if (args == node->args) return node;
  switch (node->kind) {
    case Kind::sum: {
      Linear linear{node->number};
      for (std::size_t i = 0; i < args.size(); ++i) linear.add(Linear::of(args[i]), node->factors[i]);
      return sum(std::move(linear));
    }
    case Kind::operation: return apply(node->code, std::move(args), node->dtype);
    case Kind::load: return load(view_of(node), {args.begin(), args.end() - 1}, args.back());
    case Kind::product: return product(args[0], args[1]);
    case Kind::reduction: return reduce(node->code, args[0], args[1], {args.begin() + 2, args.end()});
    default: return progress(node->kind, args[0]);
  }
}

Exprs Formulas::transform(const Exprs& roots, const std::function<Expr(Expr)>& change) {
  Substitution changed;
  const auto changed_all = [&](Exprs nodes) {
    for (Expr& node : nodes) node = changed.at(node);
    return nodes;
  };
  for (const Expr node : nodes_of(roots)) changed[node] = change(with_args(node, changed_all(node->args)));
  return changed_all(roots);
}

Expr Formulas::substitute(Expr root, const Substitution& substitution) {
  Substitution changed = substitution;
  const auto is_affected = [&](Expr variable) { return substitution.contains(variable); };
  const std::function<Expr(Expr)> visit = [&](Expr node) {
    if (const auto known = changed.find(node); known != changed.end()) return known->second;
    if (std::ranges::none_of(node->variables, is_affected)) return node;
    Exprs args = node->args;
    for (Expr& arg : args) arg = visit(arg);
    return changed[node] = with_args(node, std::move(args));
  };
  return visit(root);
}

}  // namespace safetile::detail::fusion
