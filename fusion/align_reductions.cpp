#include "fusion/align_reductions.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace safetile::detail::fusion {
namespace {

Expr without_rounding(Formulas& formulas, Expr node) {
  if (node->is(Opcode::settle)) return node->args[0];
  if (!node->is(Opcode::cast) || !node->args[0]->is(Opcode::cast)) return node;
  const DType stored = node->args[0]->dtype;
  const Expr source = node->args[0]->args[0];
  const bool is_round_trip = (stored == DType::f16 || stored == DType::bf16) && is_float(source->dtype);
  return is_round_trip ? formulas.cast(source, node->dtype) : node;
}

/// Folds what holds of any finite operand. The other operands of padding are those of real elements too.
Expr absorbing(Formulas& formulas, Expr node) {
  if (!is_float(node->dtype) || node->args.size() < 2 || node->kind == Kind::load) return node;
  const Expr zero = formulas.real(node->dtype, 0);
  const Expr lowest = formulas.real(node->dtype, -std::numeric_limits<double>::infinity());
  const auto has = [&](Expr constant) { return std::ranges::count(node->args, constant) > 0; };
  if (node->kind == Kind::product) return has(formulas.real(node->args[0]->dtype, 0)) ? zero : node;
  if (node->kind == Kind::reduction) return node->args[1] == zero ? zero : node;
  if ((node->is(Opcode::mul) && has(zero)) || (node->is(Opcode::div) && node->args[0] == zero)) return zero;
  if ((node->is(Opcode::add) && has(lowest)) || (node->is(Opcode::sub) && node->args[0] == lowest)) return lowest;
  const bool scales_up = node->is(Opcode::fma) && node->args[1]->kind == Kind::constant &&
                         decode_float(node->dtype, node->args[1]->number) > 0;
  return scales_up && node->args[0] == lowest ? lowest : node;
}

/// Where the loads and conditions of a term end.
std::set<std::int64_t> ends_of(Formulas& formulas, Expr term, Expr variable) {
  std::set<std::int64_t> ends;
  for (const Expr node : nodes_of({term})) {
    if (node->is(Opcode::lt) && node->args[0]->kind == Kind::sum && node->args[0]->args == Exprs{variable})
      ends.insert(-node->args[0]->number);
    for (int axis = 0; node->kind == Kind::load && axis + 1 < std::ssize(node->args); ++axis) {
      if (node->args[axis] == variable) ends.insert(formulas.view_of(node).layout.extents[axis]);
    }
  }
  std::erase_if(ends, [&](std::int64_t end) { return end < 1 || end >= variable->number; });
  return ends;
}

Expr renamed(Formulas& formulas, Expr reduction, Expr variable) {
  return formulas.reduce(reduction->code, variable,
                         formulas.substitute(reduction->args[1], {{reduction->args[0], variable}}));
}

Expr without_padding(Formulas& formulas, Expr reduction) {
  const Expr variable = reduction->args[0];
  for (const std::int64_t end : ends_of(formulas, reduction->args[1], variable)) {
    const Expr beyond = formulas.add(formulas.variable(variable->number - end), formulas.index(end));
    const Expr padding = formulas.transform({formulas.substitute(reduction->args[1], {{variable, beyond}})},
                                            [&](Expr node) { return absorbing(formulas, node); })[0];
    if (padding->is_constant(identity_bits(reduction))) return renamed(formulas, reduction, formulas.variable(end));
  }
  return reduction;
}

}  // namespace

Exprs align_reductions(Formulas& formulas, const Exprs& roots) {
  const Exprs trimmed = formulas.transform(roots, [&](Expr node) {
    return node->kind == Kind::reduction ? without_padding(formulas, node) : without_rounding(formulas, node);
  });
  std::set<Expr, ById> coordinates;
  for (const Expr root : trimmed) coordinates.insert(root->variables.begin(), root->variables.end());
  std::map<std::pair<std::int64_t, bool>, Expr> shared;
  return formulas.transform(trimmed, [&](Expr node) {
    if (node->kind != Kind::reduction) return without_rounding(formulas, node);
    Expr& variable = shared[{node->args[0]->number, std::ranges::includes(coordinates, node->variables, ById())}];
    if (variable == nullptr) variable = formulas.variable(node->args[0]->number);
    // A loop within this one needs a variable of its own.
    const auto would_nest = [&](Expr inner) {
      return inner->kind == Kind::reduction && inner->args[0] == variable &&
             !std::ranges::includes(node->variables, inner->variables, ById());
    };
    return std::ranges::any_of(nodes_of(node->args), would_nest) ? node : renamed(formulas, node, variable);
  });
}

}  // namespace safetile::detail::fusion
