#include "fusion/online.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "fusion/align_reductions.hpp"

namespace safetile::detail::fusion {
namespace {

/// Thrown at a term that has no online form.
struct NoForm {};

/// A term as the product, or the sum, of what differs along the reduction and what does not. Either may be null.
struct Parts {
  Expr varying = nullptr;
  Expr fixed = nullptr;
};

/// A value as a constant times a core.
struct Scaled {
  Expr core;
  double factor = 1;
};

double real_of(Expr constant) { return decode_float(constant->dtype, static_cast<Bits>(constant->number)); }

Scaled scaling_of(Expr value) {
  Scaled scaled{value};
  while (true) {
    const Exprs& args = scaled.core->args;
    const bool multiplies = scaled.core->is(Opcode::mul);
    if (scaled.core->is(Opcode::neg)) {
      scaled = {args[0], -scaled.factor};
    } else if (multiplies && args[0]->kind == Kind::constant) {
      scaled = {args[1], scaled.factor * real_of(args[0])};
    } else if ((multiplies || scaled.core->is(Opcode::div)) && args[1]->kind == Kind::constant) {
      scaled = {args[0], multiplies ? scaled.factor * real_of(args[1]) : scaled.factor / real_of(args[1])};
    } else {
      return scaled;
    }
  }
}

/// Rewrites one sum.
class Rewriter {
 public:
  Rewriter(Formulas& formulas, Expr sum, bool approximates)
      : formulas_(formulas), sum_(sum), variable_(sum->args[0]), approximates_(approximates) {}

  /// Whether a value needs the result of a reduction that could share the sum's loop.
  bool is_chained(Expr value) const {
    return value->has_reduction && std::ranges::any_of(nodes_of({value}), [&](Expr node) {
      return node->kind == Kind::reduction && node->args[0] == variable_;
    });
  }

  Expr run() {
    if (const Expr squares = rewrite_squares()) return squares;
    const Parts parts = factor(sum_->args[1], formulas_.truth(true));
    if (parts.varying == nullptr) throw NoForm{};
    const Exprs mending = decay_ == nullptr ? Exprs{} : Exprs{decay_, number(0)};
    return times(formulas_.reduce(Opcode::add, variable_, parts.varying, mending), parts.fixed);
  }

 private:
  Expr number(double value) { return formulas_.real(sum_->dtype, value); }
  bool varies(Expr value) const { return value->depends_on(variable_); }
  Expr times(Expr a, Expr b) { return a == nullptr ? b : b == nullptr ? a : formulas_.mul(a, b); }
  Expr plus(Expr a, Expr b) { return a == nullptr ? b : b == nullptr ? a : formulas_.add(a, b); }
  Expr negated(Expr value) { return value == nullptr ? nullptr : formulas_.apply(Opcode::neg, {value}); }
  Expr scaled(Expr value, double by) {
    return by == 1 ? value : formulas_.mul(value, formulas_.real(value->dtype, by));
  }

  /// Takes `where(condition, x, 0)` off a term, and adds its condition to `guard`.
  Expr unguarded(Expr term, Expr& guard) {
    if (!term->is(Opcode::select) || is_chained(term->args[0])) return term;
    const bool keeps_first = term->args[2]->is_constant(0);
    if (!keeps_first && !term->args[1]->is_constant(0)) return term;
    guard = formulas_.both(guard, keeps_first ? term->args[0] : formulas_.apply(Opcode::bit_not, {term->args[0]}));
    return unguarded(term->args[keeps_first ? 1 : 2], guard);
  }

  // The squares about any centre are those about the mean, and those of the mean from that centre.
  Expr rewrite_squares() {
    Expr guard = formulas_.truth(true);
    const Scaled term = scaling_of(unguarded(sum_->args[1], guard));
    if (!term.core->is(Opcode::mul) || term.core->args[0] != term.core->args[1]) return nullptr;
    const Parts distance = split(unguarded(term.core->args[0], guard));
    if (distance.varying == nullptr || distance.fixed == nullptr) return nullptr;
    const auto guarded = [&](Expr value) { return formulas_.select(guard, value, number(0)); };
    const auto square = [&](Expr value) { return formulas_.mul(value, value); };
    const Expr count = formulas_.reduce(Opcode::add, variable_, guarded(number(1)));
    const Expr total = formulas_.reduce(Opcode::add, variable_, guarded(distance.varying));
    const auto mean_of = [&](Expr sum, Expr terms) {
      return formulas_.div(sum, formulas_.apply(Opcode::max, {terms, number(1)}));
    };
    const auto mean_at = [&](Kind when) {
      return mean_of(formulas_.progress(when, total), formulas_.progress(when, count));
    };
    const Expr shift = formulas_.sub(mean_at(Kind::running), mean_at(Kind::previous));
    // In this order, a first mean that is huge meets the count of 0 before it is squared.
    const Expr increment = formulas_.mul(formulas_.mul(formulas_.progress(Kind::previous, count), shift), shift);
    const Expr squares = formulas_.reduce(Opcode::add, variable_,
                                          guarded(square(formulas_.sub(distance.varying, mean_at(Kind::running)))),
                                          {number(1), increment});
    const Expr offset = square(formulas_.add(mean_of(total, count), distance.fixed));
    return scaled(formulas_.add(squares, formulas_.mul(count, offset)), term.factor);
  }

  /// Into a sum.
  Parts split(Expr value) {
    if (!varies(value)) return {nullptr, value};
    if (!is_chained(value)) return {value, nullptr};
    const Exprs& args = value->args;
    if (value->is(Opcode::fma)) return split(formulas_.add(formulas_.mul(args[0], args[1]), args[2]));
    if (value->is(Opcode::add) || value->is(Opcode::sub) || value->is(Opcode::neg)) {
      const Parts a = args.size() == 2 ? split(args[0]) : Parts{};
      Parts b = split(args.back());
      if (!value->is(Opcode::add)) b = {negated(b.varying), negated(b.fixed)};
      return {plus(a.varying, b.varying), plus(a.fixed, b.fixed)};
    }
    const bool is_swapped = value->is(Opcode::mul) && !varies(args[0]);
    if (!value->is(Opcode::mul) && !value->is(Opcode::div)) throw NoForm{};
    const Expr by = args[is_swapped ? 0 : 1];
    if (varies(by) || is_chained(by)) throw NoForm{};
    Parts parts = split(args[is_swapped ? 1 : 0]);
    for (Expr* part : {&parts.varying, &parts.fixed}) {
      if (*part != nullptr) *part = formulas_.apply(value->code, {*part, by});
    }
    return parts;
  }

  /// Into a product, whose fixed part has the sum's type. The term counts only where `guard` holds.
  Parts factor(Expr term, Expr guard) {
    if (!is_chained(term)) return {term, nullptr};
    if (!varies(term)) return {nullptr, formulas_.cast(term, sum_->dtype)};
    const Exprs& args = term->args;
    const auto varying_of = [&](const Parts& parts, Expr like) {
      return parts.varying != nullptr ? parts.varying : formulas_.real(like->dtype, 1);
    };
    Expr condition = formulas_.truth(true);
    if (const Expr kept = unguarded(term, condition); kept != term) {
      const Parts parts = factor(kept, formulas_.both(guard, condition));
      return {formulas_.select(condition, varying_of(parts, kept), formulas_.real(kept->dtype, 0)), parts.fixed};
    }
    if (term->kind == Kind::product || term->is(Opcode::mul)) {
      const Parts a = factor(args[0], guard);
      const Parts b = factor(args[1], guard);
      if (term->is(Opcode::mul)) return {times(a.varying, b.varying), times(a.fixed, b.fixed)};
      return {formulas_.product(varying_of(a, args[0]), varying_of(b, args[1])), times(a.fixed, b.fixed)};
    }
    if (term->is(Opcode::exp) || term->is(Opcode::exp2) || term->is(Opcode::native_exp2))
      return factor_power(term, guard);
    const bool converts = term->is(Opcode::cast) && is_float(args[0]->dtype) && is_float(term->dtype);
    if (!converts && !term->is(Opcode::neg) && !term->is(Opcode::div)) throw NoForm{};
    const Parts parts = factor(args[0], guard);
    if (term->is(Opcode::div) && is_chained(args[1])) {
      if (varies(args[1])) throw NoForm{};
      return {parts.varying, times(parts.fixed, formulas_.div(number(1), formulas_.cast(args[1], sum_->dtype)))};
    }
    // Without its factor a value might leave the range of a short type, though a power never exceeds 1.
    if (term->dtype < DType::bf16 && (decay_ == nullptr || term->dtype != DType::f16)) throw NoForm{};
    Exprs changed = args;
    changed[0] = varying_of(parts, args[0]);
    return {formulas_.with_args(term, changed), parts.fixed};
  }

  /// `value` times a constant above 0, if that costs no further multiplication of each element; else null.
  Expr absorb(Expr value, double by) {
    const Exprs& args = value->args;
    if (value->kind == Kind::constant) {
      const double most = std::isinf(real_of(value)) ? HUGE_VAL : std::numeric_limits<float>::max();
      return formulas_.real(value->dtype, std::clamp(real_of(value) * by, -most, most));
    }
    if (value->is(Opcode::select)) {
      const Expr first = absorb(args[1], by);
      const Expr second = absorb(args[2], by);
      return first != nullptr && second != nullptr ? formulas_.select(args[0], first, second) : nullptr;
    }
    for (int side = 0; side < 2 && value->is(Opcode::mul); ++side) {
      if (!varies(args[side])) return formulas_.mul(args[1 - side], scaled(args[side], by));
    }
    return nullptr;
  }

  /// The reduction, if a shift is just the maximum of the values that it shifts.
  Expr own_maximum(const Scaled& values, const Scaled& shift) const {
    Expr maximum = shift.core;
    for (int side = 0; side < 2 && maximum->is(Opcode::max); ++side) {
      // The start of a loop that stands for minus infinity.
      if (maximum->args[side]->kind == Kind::constant && real_of(maximum->args[side]) <= -1e30)
        maximum = maximum->args[1 - side];
    }
    if (maximum->kind != Kind::reduction || maximum->code != Opcode::max || maximum->args[0] != variable_)
      return nullptr;
    const Scaled term = scaling_of(maximum->args[1]);
    const bool cancels = std::abs(values.factor + shift.factor * term.factor) < 1e-6 * std::abs(values.factor);
    return term.core == values.core && shift.factor < 0 && cancels && !is_chained(term.core) ? maximum : nullptr;
  }

  // e^(u + g) is e^(u - m) e^(m + g), where m is the largest u so far.
  Parts factor_power(Expr power, Expr guard) {
    const Parts exponent = split(power->args[0]);
    if (exponent.fixed == nullptr || power->dtype != sum_->dtype) throw NoForm{};
    const bool is_single = power->dtype == DType::f32;
    const Opcode code = approximates_ && is_single ? Opcode::native_exp2 : power->code;
    double rate = code != power->code && power->is(Opcode::exp) ? std::numbers::log2e : 1;
    const Scaled shift = scaling_of(exponent.fixed);
    Expr maximum = guard->is_constant(1) ? own_maximum(scaling_of(exponent.varying), shift) : nullptr;
    const bool cancels = maximum != nullptr;
    Expr values = cancels ? maximum->args[1] : formulas_.select(guard, exponent.varying, number(-HUGE_VAL));
    if (cancels) rate *= -shift.factor;
    if (const Expr absorbed = cancels && is_single && rate != 1 ? absorb(values, rate) : nullptr) {
      values = absorbed;
      rate = 1;
    }
    maximum = formulas_.reduce(Opcode::max, variable_, values);
    const Expr lowest =
        number(is_single ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest());
    // While every value so far is minus infinity, their difference would be NaN.
    const auto finite = [&](Expr value) { return formulas_.apply(Opcode::max, {value, lowest}); };
    const auto raised = [&](Expr value) { return formulas_.apply(code, {scaled(value, rate)}); };
    const Expr top = finite(formulas_.progress(Kind::running, maximum));
    decay_ = times(decay_, raised(formulas_.sub(finite(formulas_.progress(Kind::previous, maximum)), top)));
    return {raised(formulas_.sub(values, top)),
            cancels ? nullptr : raised(formulas_.add(finite(maximum), exponent.fixed))};
  }

  Formulas& formulas_;
  Expr sum_;
  Expr variable_;
  bool approximates_;
  Expr decay_ = nullptr;
};

}  // namespace

OnlineForm make_online(Formulas& formulas, const Exprs& roots) {
  const Exprs aligned = align_reductions(formulas, roots);
  // Weights that are rounded to 16 bits need no better power than the hardware's.
  const bool approximates = std::ranges::any_of(nodes_of(aligned), [](Expr node) {
    return node->kind == Kind::product && node->has_reduction && size_of(node->args[0]->dtype) <= 2;
  });
  OnlineForm form;
  form.formulas = formulas.transform(aligned, [&](Expr node) {
    if (node->kind != Kind::reduction || node->code != Opcode::add || !is_float(node->dtype)) return node;
    Rewriter rewriter(formulas, node, approximates);
    if (!rewriter.is_chained(node->args[1])) return node;
    try {
      const Expr rewritten = rewriter.run();
      ++form.rewritten_sums;
      return rewritten;
    } catch (const NoForm&) {
      return node;
    }
  });
  return form;
}

}  // namespace safetile::detail::fusion
