#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// What sizes and indices are taken not to exceed.
constexpr double largest_index = INT32_MAX;

// Of the values of a type that an i64 holds too.
double largest_of(Type type) {
  if (size_of(type) == 8) return 0x1p62;
  return std::ldexp(1.0, 8 * size_of(type) - (is_signed(type) ? 1 : 0)) - 1;
}

// As far as the types of `value` and of what it is cast from show it.
double magnitude_of(const Expr& value) {
  const auto known = as_integer(value);
  if (known && (*known >= 0 || is_signed(value->type))) return std::abs(static_cast<double>(*known));
  if (value->op == Op::cast) {
    const Type from = value->args[0]->type;
    if (!is_float(from) && size_of(from) < 4 && (is_signed(value->type) || !is_signed(from)))
      return largest_of(from) + 1;
  }
  return value->type == Type::u64 ? 0x1p64 : largest_of(value->type);
}

// Bounds on the magnitude of a value, and of the largest term of the sum that it is.
struct Size {
  double whole = 0;
  double term = whole;
};

Size size_after(Op op, Size a, Size b) {
  if (op == Op::mul) return {a.whole * b.whole, a.term * b.term};
  if (op == Op::add || op == Op::sub) return {a.whole + b.whole, std::max(a.term, b.term)};
  return {std::max(a.whole, b.whole)};
}

// An i64 whose low bits are those of some expression.
struct Wide {
  Expr expr;
  bool is_index = false;  ///< It derives from a thread, block or loop index.
  bool is_equal = true;   ///< No wrapping can tell it from the expression.
  bool is_natural = false;
  bool may_be_huge = false;  ///< It holds an unsigned value that may stand for a negative one.
  Size size = {};
  bool may_overflow = false;  ///< The expression may have lost high bits.
};

// The expression's own value, in a form that later steps cannot mistake for the wide one.
Expr narrowed(Type type, const Wide& value) {
  return value.may_overflow ? named_cast(wrapping_cast, type, value.expr) : cast(type, value.expr);
}

// The same for an index. Other values stay bare, for the steps that look for sums of them.
Expr plainly_narrowed(Type type, const Wide& value) {
  return value.is_index ? narrowed(type, value) : cast(type, value.expr);
}

class Widener {
 public:
  explicit Widener(Kernel& kernel) : kernel_(kernel), algebra_(kernel), assigned_(assigned_variables(kernel.body)) {
    const auto add_address = [&](const Expr& address) {
      for (const auto& [monomial, factor] : algebra_.of(address).terms)
        address_terms_[monomial] = std::max(address_terms_[monomial], std::abs(factor));
    };
    visit(kernel.body, [&](const Expr& expr) {
      if (is_access(expr)) add_address(expr->args[index_arg]);
    });
    visit_statements(kernel.body, [&](const Statement& statement) {
      if (statement.sets_variable() && kernel.variables[statement.id].is_offset) add_address(statement.args[0]);
    });
  }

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
  // An expression whose every term is small, or no larger than a term of some address, is an index.
  // It is a stride if that term has a further factor.
  bool is_within_address(const Expr& expr, bool as_stride = false) {
    return std::ranges::all_of(algebra_.of(expr).terms, [&](const auto& term) {
      const Interval range = algebra_.range(Polynomial::term(term.first, term.second));
      return std::max(-range.low, range.high) <= largest_size ||
             std::ranges::any_of(address_terms_, [&](const auto& other) {
        return other.second >= std::abs(term.second) && std::ranges::includes(other.first, term.first) &&
               (!as_stride || other.first != term.first);
      });
    });
  }

  // Notes whether the type of `expr`, which may wrap, has room for a value of this magnitude.
  Wide fitted(const Expr& expr, Wide value, double magnitude) {
    if (magnitude <= largest_of(expr->type)) return value;
    if (is_within_address(expr)) {
      value.size = {largest_index};
      value.may_overflow = false;
    } else {
      value.may_overflow = true;
      value.is_equal &= !value.is_index;
    }
    return value;
  }

  void declare(Statement& statement) {
    Wide value = widen(statement.args[0]);
    if (kernel_.variables[statement.id].is_offset)
      value = {position(statement.args[0]).expr, true, true, value.is_natural, false, {largest_index}};
    Type& type = kernel_.variables[statement.id].type;
    if (value.is_index) type = Type::i64;
    statement.args[0] = cast(type, value.expr);
    Wide& own = variables_[statement.id] = value.is_index ? value : opaque(kernel_.variable(statement.id));
    own.expr = cast(Type::i64, kernel_.variable(statement.id));
    own.may_overflow = value.may_overflow;
    if (value.is_natural || is_signed(type)) own.size = value.size;
  }

  void count(Statement& loop) {
    bool is_natural = true;
    double size = 0;
    for (const std::int64_t value : loop.values) {
      is_natural &= value >= 0;
      size = std::max(size, std::abs(static_cast<double>(value)));
    }
    if (!loop.args.empty()) {
      const bool descends = loop.args[2]->op == Op::negate || as_integer(loop.args[2]).value_or(1) < 0;
      is_natural = descends ? as_integer(loop.args[1]).value_or(-2) >= -1 : widen(loop.args[0]).is_natural;
      const Wide begin = position(loop.args[0], true);
      const Wide end = position(loop.args[1], true);
      size = std::max(begin.size.whole, end.size.whole - 1);
      const Expr& step = loop.args[2];
      loop.args = {begin.expr, end.expr,
                   step->op == Op::negate ? make(Op::negate, {position(step->args[0]).expr}) : position(step).expr};
    }
    variables_[loop.id] = {kernel_.variable(loop.id), true, true, is_natural, false, {size}};
  }

  // An address does not wrap, and a loop's bound only if it may overflow.
  Wide position(const Expr& expr, bool is_bound = false) {
    if (expr->type == Type::i64 && expr->op >= Op::add && expr->op <= Op::mul) {
      const Wide a = position(expr->args[0], is_bound);
      const Wide b = position(expr->args[1], is_bound);
      return {.expr = with_args(expr, {a.expr, b.expr}), .size = size_after(expr->op, a.size, b.size)};
    }
    const bool widens = expr->op == Op::cast && is_wide_integer(expr->args[0]->type) && size_of(expr->type) == 8;
    const Expr& own = widens ? expr->args[0] : expr;
    const Wide value = widen(own);
    return is_bound && value.is_index && value.may_overflow ? opaque(narrowed(own->type, value)) : value;
  }

  Expr exact(const Expr& expr) {
    if (is_wide_integer(expr->type) && expr->op != Op::store && expr->op != Op::atomic)
      return plainly_narrowed(expr->type, widen(expr));
    return rebuilt(expr);
  }

  Expr rebuilt(const Expr& expr) {
    if (is_comparison(expr) && is_wide_integer(expr->args[0]->type)) {
      const Wide a = compared(expr->args[0]);
      const Wide b = compared(expr->args[1]);
      if ((a.is_index || b.is_index) && a.is_equal && b.is_equal) return make(expr->op, {a.expr, b.expr});
      const auto side = [&](const Wide& value, const Expr& original) {
        const Dependence varies = algebra_.dependence(original);
        return varies.on_data || varies.is_invariant() ? plainly_narrowed(original->type, value)
                                                       : narrowed(original->type, value);
      };
      return make(expr->op, {side(a, expr->args[0]), side(b, expr->args[1])});
    }
    Exprs args;
    for (const Expr& arg : expr->args)
      args.push_back(is_access(expr) && args.size() == index_arg ? position(arg).expr : exact(arg));
    return with_args(expr, std::move(args));
  }

  // require_unsigned_sizes has seen to it that a parameter is not negative here.
  Wide compared(const Expr& side) {
    Wide value = widen(side);
    if (is_signed(side->type)) return value;
    const Expr source = uncast(value.expr);
    if (source->op != Op::parameter || size_of(source->type) > size_of(side->type)) return value;
    value.is_equal = true;
    value.expr = cast(Type::i64, source);
    return value;
  }

  static Wide opaque(const Expr& value) {
    const bool is_natural = as_integer(value) ? value->bits >= 0 : value->type == Type::u32;
    Wide result{cast(Type::i64, value), false, value->type != Type::u64 || is_natural, is_natural};
    result.may_be_huge = is_unsigned(value->type) && !as_integer(value);
    result.size = {magnitude_of(value)};
    return result;
  }

  Wide converted(const Expr& expr) {
    const Type from = expr->args[0]->type;
    if (!is_wide_integer(from) || expr->name == wrapping_cast) return opaque(rebuilt(expr));
    Wide value = widen(expr->args[0]);
    const bool widens = size_of(expr->type) > size_of(from);
    if (widens && (!value.is_equal || value.may_overflow)) return opaque(cast(expr->type, narrowed(from, value)));
    const bool may_change = size_of(expr->type) < size_of(from) || (!widens && is_signed(expr->type));
    if (may_change && !value.is_index) {
      // Such as how far a loop has moved an index. Another offset may well be a negative number in disguise.
      const bool is_distance = from == Type::i64 && expr->args[0]->op != Op::parameter;
      if (value.size.whole > largest_of(expr->type) && !is_within_address(expr, !is_distance))
        return opaque(named_cast(wrapping_cast, expr->type, value.expr));
      if (size_of(expr->type) < size_of(from)) return opaque(cast(expr->type, value.expr));
    }
    value.is_equal &= value.is_natural || (is_signed(expr->type) && is_signed(from));
    // A difference of unsigned indices wraps back when it becomes signed.
    value.is_equal |= is_signed(expr->type) && !value.may_be_huge;
    if (!value.is_index && is_signed(expr->type) && !value.is_equal) return opaque(cast(expr->type, value.expr));
    if (!may_change) return value;
    value.may_overflow = false;
    // A sum of ints that becomes an int counts as signed arithmetic, though threadIdx has made it unsigned.
    value = fitted(expr, value, is_signed(expr->type) && from == Type::u32 ? value.size.term : value.size.whole);
    if (is_signed(expr->type) && value.is_equal) value.size = {std::min(value.size.whole, largest_of(expr->type))};
    return value;
  }

  // In the original's own width.
  Wide narrow_arithmetic(const Expr& expr, const Wide& a, const Wide& b) {
    const bool divides = expr->op == Op::div || expr->op == Op::rem;
    const auto operand = [&](const Wide& side) {
      return divides ? narrowed(expr->type, side) : plainly_narrowed(expr->type, side);
    };
    Wide result = opaque(with_args(expr, {operand(a), operand(b)}));
    const double most = result.size.whole;
    const double count = static_cast<double>(as_integer(b.expr).value_or(0));
    const bool may_be_negative = is_unsigned(expr->type) && (!a.is_natural || !b.is_natural || expr->op == Op::sub);
    double size = most;
    if (is_ring_operation(expr->op)) {
      size = expr->op != Op::shl ? size_after(expr->op, a.size, b.size).whole
                                 : a.size.whole * (as_integer(b.expr) ? std::exp2(count) : most);
      if (expr->type == Type::u32) result = fitted(expr, result, size);
      result.size = {may_be_negative ? most : std::min(size, result.size.whole)};
      return result;
    }
    const auto size_of_side = [&](const Wide& side) {
      return is_unsigned(expr->type) && !side.is_natural ? most : std::min(side.size.whole, most);
    };
    if (expr->op == Op::div) size = size_of_side(a) / std::max(count, 1.0);
    if (expr->op == Op::shr) size = size_of_side(a) / std::exp2(count);
    if (expr->op == Op::rem || (expr->op == Op::bit_and && is_unsigned(expr->type)))
      size = std::min(size_of_side(a), size_of_side(b));
    if (expr->op == Op::bit_and && count > 0) size = std::min(size, count);
    result.size = {std::floor(size)};
    result.is_natural |= divides && (a.is_index || b.is_index) && a.is_natural && a.is_equal;
    return result;
  }

  // As an i64, if it is an index's and has such a form.
  static std::optional<Wide> wide_arithmetic(const Expr& expr, const Wide& a, const Wide& b) {
    const auto constant = as_integer(b.expr);
    const auto is_huge = [](const Wide& side) { return std::abs(as_integer(side.expr).value_or(0)) > largest_size; };
    if ((!a.is_index && !b.is_index) || is_huge(a) || is_huge(b)) return std::nullopt;
    const bool both_equal = a.is_equal && b.is_equal;
    const bool both_natural = a.is_natural && b.is_natural;
    const bool shifts_by_constant = constant >= 0 && constant <= 20;
    const auto is_tame = [](const Wide& side) { return side.is_index || as_integer(side.expr); };
    const auto made = [](const Expr& value, bool is_equal, bool is_natural, Size size) {
      return Wide{value, true, is_equal, is_natural, false, size};
    };
    const Size size = size_after(expr->op, a.size, b.size);
    switch (expr->op) {
      case Op::add:
      case Op::mul:
        return made(make(expr->op, {a.expr, b.expr}),
                    both_equal && (is_signed(expr->type) || (both_natural && is_tame(a) && is_tame(b))), both_natural,
                    size);
      case Op::sub: return made(a.expr - b.expr, both_equal && is_signed(expr->type), false, size);
      case Op::min:
      case Op::max:
        if (!both_equal) return std::nullopt;
        return made(make(expr->op, {a.expr, b.expr}), true,
                    both_natural || (expr->op == Op::max && (a.is_natural || b.is_natural)), size);
      case Op::shl:
        if (!shifts_by_constant || *constant > 12) return std::nullopt;
        return made(a.expr * index(1 << *constant), a.is_equal, a.is_natural,
                    size_after(Op::mul, a.size, {std::exp2(*constant)}));
      case Op::shr:
        if (!shifts_by_constant || !a.is_equal || !a.is_natural) return std::nullopt;
        return made(a.expr / index(1 << *constant), true, true, {std::floor(a.size.whole / std::exp2(*constant))});
      case Op::bit_and:
        if (constant.value_or(0) <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(*constant) + 1) ||
            !a.is_natural || a.size.whole > largest_of(Type::i64))
          return std::nullopt;
        return made(make(Op::rem, {a.expr, index(*constant + 1)}), true, true, b.size);
      case Op::div:
      case Op::rem:
        // GPUs divide by a variable much faster in 32 bits.
        if (constant.value_or(0) <= 0 || !a.is_equal) return std::nullopt;
        return made(make(expr->op, {a.expr, b.expr}), true, a.is_natural,
                    {expr->op == Op::rem ? b.size.whole - 1 : std::floor(a.size.whole / b.size.whole)});
      default: return std::nullopt;
    }
  }

  Wide arithmetic(const Expr& expr) {
    const Wide a = widen(expr->args[0]);
    const Wide b = widen(expr->args[1]);
    const std::optional<Wide> wide = wide_arithmetic(expr, a, b);
    Wide result = wide ? *wide : narrow_arithmetic(expr, a, b);
    if (wide && is_signed(expr->type) && result.is_equal) {
      // Signed arithmetic does not overflow.
      result.size = {std::min(result.size.whole, largest_of(expr->type))};
    } else if (wide && is_ring_operation(expr->op)) {
      result = fitted(expr, result, result.size.whole);
    }
    result.may_be_huge |= !result.is_equal && (a.may_be_huge || b.may_be_huge);
    return result;
  }

  // A launch is taken to have no more than `largest_index` threads along an axis.
  Size size_of_index(const Expr& index) const {
    const double lanes = kernel_.axes[index->id].lanes;
    if (index->op == Op::thread) return {lanes - 1};
    return {std::floor((largest_index + 1) / lanes) - 1};
  }

  Wide widen(const Expr& expr) {
    if (expr->op >= Op::thread && expr->op <= Op::grid) return {expr, true, true, true, false, size_of_index(expr)};
    if (expr->op == Op::variable && variables_.contains(expr->id)) return variables_.at(expr->id);
    if (expr->op == Op::cast) return converted(expr);
    if (expr->op >= Op::add && expr->op <= Op::max) return arithmetic(expr);
    return opaque(rebuilt(expr));
  }

  Kernel& kernel_;
  Algebra algebra_;
  std::map<Monomial, std::int64_t> address_terms_;  ///< Each with its largest factor.
  std::set<int> assigned_;
  std::map<int, Wide> variables_;
};

}  // namespace

void widen_indices(Kernel& kernel) { Widener(kernel).walk(kernel.body); }

}  // namespace safetile::detail::port::lifter
