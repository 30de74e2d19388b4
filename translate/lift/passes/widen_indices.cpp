#include <bit>
#include <map>

#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// Whether an unsigned value that is no index is the same as an int.
bool fits_int(const Expr& value) {
  if (value->op == Op::bit_and) return as_integer(value->args[1]).value_or(INT64_MAX) <= INT32_MAX;
  if (value->op == Op::shr) return as_integer(value->args[1]) > 0;
  return value->op == Op::parameter || value->op == Op::div || value->op == Op::rem;
}

// An i64 whose low bits are those of some expression.
struct Wide {
  Expr expr;
  bool is_index = false;  ///< It derives from a thread, block or loop index.
  bool is_equal = true;   ///< No wrapping can tell it from the expression.
  bool is_natural = false;
  bool may_be_huge = false;  ///< It holds an unsigned value that may stand for a negative one.
};

class Widener {
 public:
  explicit Widener(Kernel& kernel) : kernel_(kernel), assigned_(assigned_variables(kernel.body)) {}

  void walk(Block& block) {
    for (Statement& statement : block) {
      if (statement.kind == Kind::let && !assigned_.contains(statement.id) &&
          is_wide_integer(statement.args[0]->type)) {
        declare(statement);
      } else if (statement.kind == Kind::counted) {
        count(statement);
      } else {
        for (Expr& arg : statement.args) arg = exact(arg);
      }
      walk(statement.body);
      walk(statement.otherwise);
    }
  }

 private:
  void declare(Statement& statement) {
    Wide value = widen(statement.args[0]);
    if (kernel_.variables[statement.id].is_offset) value = {position(statement.args[0]), true, true, value.is_natural};
    if (!value.is_index) {
      statement.args[0] = cast(statement.args[0]->type, value.expr);
      return;
    }
    kernel_.variables[statement.id].type = Type::i64;
    statement.args[0] = value.expr;
    variables_[statement.id] = {kernel_.variable(statement.id), true, value.is_equal, value.is_natural,
                                value.may_be_huge};
  }

  void count(Statement& loop) {
    bool is_natural = true;
    for (const std::int64_t value : loop.values) is_natural &= value >= 0;
    if (!loop.args.empty()) {
      const bool descends = loop.args[2]->op == Op::negate || as_integer(loop.args[2]).value_or(1) < 0;
      is_natural = descends ? as_integer(loop.args[1]).value_or(-2) >= -1 : widen(loop.args[0]).is_natural;
      // The bounds of a loop over an array do not wrap.
      for (Expr& arg : loop.args)
        arg = arg->op == Op::negate ? make(Op::negate, {position(arg->args[0])}) : position(arg);
    }
    variables_[loop.id] = {kernel_.variable(loop.id), true, true, is_natural};
  }

  Expr position(const Expr& expr) {
    if (expr->op == Op::add || expr->op == Op::sub || expr->op == Op::mul) {
      if (expr->type == Type::i64) return map_args(expr, [&](const Expr& arg) { return position(arg); });
    }
    return widen(expr->op == Op::cast && is_wide_integer(expr->args[0]->type) && size_of(expr->type) == 8
                     ? expr->args[0]
                     : expr)
        .expr;
  }

  Expr exact(const Expr& expr) {
    if (is_wide_integer(expr->type) && expr->op != Op::store && expr->op != Op::atomic)
      return cast(expr->type, widen(expr).expr);
    return rebuilt(expr);
  }

  Expr rebuilt(const Expr& expr) {
    if (is_comparison(expr) && is_wide_integer(expr->args[0]->type)) {
      const Wide a = compared(expr->args[0]);
      const Wide b = compared(expr->args[1]);
      if ((a.is_index || b.is_index) && a.is_equal && b.is_equal) return make(expr->op, {a.expr, b.expr});
      return make(expr->op, {cast(expr->args[0]->type, a.expr), cast(expr->args[0]->type, b.expr)});
    }
    Exprs args;
    for (const Expr& arg : expr->args)
      args.push_back(is_access(expr) && args.size() == index_arg ? position(arg) : exact(arg));
    return with_args(expr, std::move(args));
  }

  // require_unsigned_sizes has seen to it that a parameter is not negative here.
  Wide compared(const Expr& side) {
    Wide value = widen(side);
    value.is_equal |= uncast(side)->op == Op::parameter && size_of(uncast(side)->type) <= size_of(side->type);
    if (uncast(side)->op == Op::parameter && value.is_equal) value.expr = cast(Type::i64, uncast(side));
    return value;
  }

  static Wide opaque(const Expr& value) {
    const bool is_natural = as_integer(value) ? value->bits >= 0 : value->type == Type::u32;
    return {cast(Type::i64, value), false, value->type != Type::u64 || is_natural, is_natural,
            is_unsigned(value->type) && !as_integer(value)};
  }

  Wide converted(const Expr& expr) {
    const Type from = expr->args[0]->type;
    if (!is_wide_integer(from)) return opaque(rebuilt(expr));
    Wide value = widen(expr->args[0]);
    if (size_of(expr->type) > size_of(from) && !value.is_equal) return opaque(cast(expr->type, cast(from, value.expr)));
    if (!value.is_index && size_of(expr->type) < size_of(from)) return opaque(cast(expr->type, value.expr));
    if (!value.is_index && from == Type::u32 && expr->type == Type::i32 && !fits_int(expr->args[0]))
      return opaque(cast(expr->type, value.expr));
    value.is_equal &= value.is_natural || (is_signed(expr->type) && is_signed(from));
    // A difference of unsigned indices wraps back when it becomes signed.
    value.is_equal |= is_signed(expr->type) && !value.may_be_huge;
    if (!value.is_index && is_signed(expr->type) && !value.is_equal) return opaque(cast(expr->type, value.expr));
    return value;
  }

  static Wide arithmetic(const Expr& expr, const Wide& a, const Wide& b) {
    const auto narrow = [&] { return opaque(with_args(expr, {cast(expr->type, a.expr), cast(expr->type, b.expr)})); };
    const auto constant = as_integer(b.expr);
    const auto is_huge = [](const Wide& side) { return std::abs(as_integer(side.expr).value_or(0)) > largest_size; };
    if ((!a.is_index && !b.is_index) || is_huge(a) || is_huge(b)) return narrow();
    const bool both_equal = a.is_equal && b.is_equal;
    const bool both_natural = a.is_natural && b.is_natural;
    const bool shifts_by_constant = constant >= 0 && constant <= 20;
    const auto is_tame = [](const Wide& side) { return side.is_index || as_integer(side.expr); };
    if (expr->op == Op::mul && expr->type == Type::u32 &&
        (scrambles(as_integer(a.expr).value_or(0)) || scrambles(constant.value_or(0))))
      return {a.expr * b.expr, true, false, both_natural, true};
    switch (expr->op) {
      case Op::add:
      case Op::mul:
        return {make(expr->op, {a.expr, b.expr}), true,
                both_equal && (is_signed(expr->type) || (both_natural && is_tame(a) && is_tame(b))), both_natural};
      case Op::sub: return {a.expr - b.expr, true, both_equal && is_signed(expr->type), false};
      case Op::min:
      case Op::max:
        return both_equal ? Wide{make(expr->op, {a.expr, b.expr}), true, true,
                                 both_natural || (expr->op == Op::max && (a.is_natural || b.is_natural))}
                          : narrow();
      case Op::shl:
        return shifts_by_constant && *constant <= 12
                   ? Wide{a.expr * index(1 << *constant), true, a.is_equal, a.is_natural}
                   : narrow();
      case Op::shr:
        return shifts_by_constant && a.is_equal && a.is_natural ? Wide{a.expr / index(1 << *constant), true, true, true}
                                                                : narrow();
      case Op::bit_and:
        if (constant.value_or(0) <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(*constant) + 1) ||
            !a.is_natural)
          return narrow();
        return {make(Op::rem, {a.expr, index(*constant + 1)}), true, true, true};
      case Op::div:
      case Op::rem: {
        // GPUs divide by a variable much faster in 32 bits.
        if (constant > 0 && a.is_equal) return {make(expr->op, {a.expr, b.expr}), true, true, a.is_natural};
        Wide result = narrow();
        result.is_natural |= a.is_natural && a.is_equal;
        return result;
      }
      default: return narrow();
    }
  }

  Wide widen(const Expr& expr) {
    if (expr->op >= Op::thread && expr->op <= Op::iota) return {expr, true, true, true};
    if (expr->op == Op::variable && variables_.contains(expr->id)) return variables_.at(expr->id);
    if (expr->op == Op::cast) return converted(expr);
    if (expr->op >= Op::add && expr->op <= Op::max) {
      const Wide a = widen(expr->args[0]);
      const Wide b = widen(expr->args[1]);
      Wide result = arithmetic(expr, a, b);
      result.may_be_huge |= !result.is_equal && (a.may_be_huge || b.may_be_huge);
      return result;
    }
    return opaque(rebuilt(expr));
  }

  Kernel& kernel_;
  std::set<int> assigned_;
  std::map<int, Wide> variables_;
};

}  // namespace

void widen_indices(Kernel& kernel) { Widener(kernel).walk(kernel.body); }

}  // namespace safetile::detail::port::lifter
