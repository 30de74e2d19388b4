// The operations that a reduction may reorder.
#pragma once

#include <limits>

#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {

/// The name of the reduction by `expr`'s operation, or an empty one.
inline std::string reduction_by(const Expr& expr) {
  switch (expr->op) {
    case Op::add: return size_of(expr->type) >= 4 ? "reduce_sum" : "";
    case Op::mul: return size_of(expr->type) >= 4 ? "reduce_product" : "";
    case Op::min: return "reduce_min";
    case Op::max: return "reduce_max";
    case Op::bit_and: return "reduce_and";
    case Op::bit_or: return "reduce_or";
    case Op::bit_xor: return "reduce_xor";
    case Op::call: return expr->name == "fmax" || expr->name == "fmin" ? "reduce_" + expr->name : "";
    default: return "";
  }
}

/// `a < b ? b : a` and its kin as a maximum or a minimum. For floats they differ only in which NaNs they keep.
inline Expr as_extreme(const Expr& expr) {
  if (expr->op != Op::select || (expr->args[0]->op != Op::lt && expr->args[0]->op != Op::le)) return expr;
  const Exprs& sides = expr->args[0]->args;
  for (const int side : {0, 1}) {
    if (!same(sides[side], expr->args[1]) || !same(sides[1 - side], expr->args[2])) continue;
    return is_float(expr->type) ? call(side == 1 ? "fmax" : "fmin", expr->type, sides)
                                : make(side == 1 ? Op::max : Op::min, sides);
  }
  return expr;
}

/// Whether counting an element twice changes nothing.
inline bool is_idempotent(const std::string& reduction) {
  return reduction != "reduce_sum" && reduction != "reduce_product" && reduction != "reduce_xor";
}

inline bool is_identity(const std::string& reduction, const Expr& value) {
  if (value->op != Op::constant) return false;
  const double real = is_float(value->type) ? value->real : static_cast<double>(value->bits);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (reduction == "reduce_fmax" || reduction == "reduce_fmin")
    return real == (reduction == "reduce_fmax" ? -infinity : infinity);
  if (reduction == "reduce_product") return real == 1;
  return real == 0 && (reduction == "reduce_sum" || reduction == "reduce_or" || reduction == "reduce_xor");
}

}  // namespace safetile::detail::port::lifter
