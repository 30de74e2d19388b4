#include "translate/lift/passes/digits.hpp"

#include <algorithm>
#include <numeric>

namespace safetile::detail::port::lifter {
namespace {

// A thread's few neighbouring elements, as of a float4, do not make an axis.
constexpr std::int64_t widest_vector = 16;
// Nor does a small constant distance between two indices, which is more likely a neighbour than a row.
constexpr std::int64_t narrowest_row = 512;

// What multiplies one varying part of an index: `size` times `unit`.
struct Stride {
  Polynomial unit;
  std::int64_t size = 1;
  int axis = -1;
  std::int64_t block_size = 0;  ///< For a block index, whose `size` is its threads' if the two are merged.
  std::size_t digit = 0;
};

Stride factored(const Polynomial& coefficient) {
  const auto& lead =
      *std::ranges::max_element(coefficient.terms, {}, [](const auto& term) { return term.first.size(); });
  const std::int64_t size = coefficient.content();
  return {coefficient.quotient(lead.second < 0 ? -size : size), size};
}

class DigitFinder {
 public:
  DigitFinder(const Kernel& kernel, Algebra& algebra, bool is_owned)
      : kernel_(kernel), algebra_(algebra), is_owned_(is_owned) {}

  std::optional<Digits> run(const std::vector<Polynomial>& indices) {
    for (const Polynomial& position : indices) {
      for (const auto& [part, coefficient] : parts_of(position)) add_stride(position, part, coefficient);
    }
    result_.offset = fixed_part(indices[0]);
    if (!is_owned_) {
      result_.offset = result_.offset - result_.offset.constant_term();
      for (const Stride& stride : strides_) {
        if (stride.unit != 1) result_.offset = result_.offset - result_.offset.quotient(stride.unit) * stride.unit;
      }
    }
    for (const Polynomial& position : indices) add_distance(fixed_part(position) - result_.offset);
    if (strides_.empty()) strides_.push_back({1});
    if (!group()) return std::nullopt;
    // Where a program sees all rows, those that scalars pick are coordinates like any other.
    const bool picks_rows = std::ranges::any_of(
        indices, [&](const Polynomial& position) { return fixed_part(position) != result_.offset; });
    const Digit& outermost = result_.places[0];
    if (is_owned_ && picks_rows && outermost.axis < 0)
      result_.offset = result_.offset - result_.offset.quotient(outermost.stride) * outermost.stride;
    for (const Polynomial& position : indices) {
      if (!decompose(position)) return std::nullopt;
    }
    return result_;
  }

 private:
  Polynomial fixed_part(const Polynomial& position) const { return position - algebra_.varying_part(position); }

  std::map<Monomial, Polynomial> parts_of(const Polynomial& position) const {
    std::map<Monomial, Polynomial> parts;
    for (const auto& [monomial, factor] : algebra_.varying_part(position).terms) {
      std::array<Monomial, 2> sides;
      for (const int number : monomial) sides[algebra_.atom(number).varies.is_invariant() ? 1 : 0].push_back(number);
      parts[sides[0]] = parts[sides[0]] + Polynomial::term(sides[1], factor);
    }
    return parts;
  }

  void add_stride(const Polynomial& position, const Monomial& part, const Polynomial& coefficient) {
    if (known_.contains({part, coefficient})) return;
    const Expr source = part.size() == 1 ? algebra_.atom(part[0]).expr : index(0);
    Stride stride = factored(coefficient);
    if (source->op == Op::block) {
      const Axis& axis = kernel_.axes[source->id];
      const Polynomial by_thread = position.slope(algebra_.atom_of(Op::thread, source->id));
      stride.axis = source->id;
      stride.block_size = stride.size;
      if (axis.count && by_thread * axis.lanes == coefficient) stride.size /= axis.lanes;
    }
    known_[{part, coefficient}] = strides_.size();
    strides_.push_back(stride);
  }

  void add_distance(const Polynomial& distance) {
    Polynomial rest = distance;
    const bool is_row_known = std::ranges::any_of(strides_, [](const Stride& stride) { return stride.unit != 1; });
    std::int64_t common = 0;
    std::int64_t largest = 0;
    for (const Stride& stride : strides_) {
      if (stride.unit != 1) rest = rest - rest.quotient(stride.unit * stride.size) * stride.unit * stride.size;
      if (stride.unit != 1) continue;
      common = std::gcd(common, stride.size);
      largest = std::max(largest, stride.size);
    }
    for (const auto& [monomial, factor] : rest.terms) {
      // What is worked out from a parameter, as `face / 2`, is more likely a position than the length of a row.
      const bool is_size = !is_row_known || std::ranges::all_of(monomial, [&](int number) {
        return algebra_.atom(number).expr->args.empty();
      });
      if ((!monomial.empty() && is_size) ||
          (is_owned_ && std::abs(factor) >= narrowest_row && std::abs(factor) > largest && largest > 0)) {
        strides_.push_back(factored(Polynomial::term(monomial, factor)));
      }
      if (monomial.empty() && (common == 0 || factor % common != 0)) strides_.push_back({1, 1});
    }
  }

  bool group() {
    std::map<Polynomial, int> outermost_axis;
    for (const Stride& stride : strides_)
      outermost_axis[stride.unit] = std::max(outermost_axis[stride.unit], stride.axis + 1);
    std::vector<Stride*> order;
    for (Stride& stride : strides_) order.push_back(&stride);
    std::ranges::sort(order, [&](const Stride* a, const Stride* b) {
      const auto key = [&](const Stride* s) {
        return std::tuple(s->unit.degree(), outermost_axis[s->unit], s->unit.terms, s->size, s->axis, s);
      };
      return key(a) < key(b);
    });
    std::vector<Stride> groups;
    std::int64_t last_size = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      Stride& stride = *order[i];
      const bool is_thread_row =
          std::any_of(order.begin() + static_cast<std::ptrdiff_t>(i), order.end(), [&](const Stride* s) {
        return s->unit == stride.unit && s->size == stride.size && s->axis >= 0 && kernel_.axes[s->axis].count;
      });
      const bool continues =
          !groups.empty() && groups.back().unit == stride.unit &&
          (groups.back().axis >= 0 ? !is_owned_ && stride.size == last_size
                                   : !is_thread_row || stride.size <= widest_vector * groups.back().size);
      if (!continues) groups.push_back({stride.unit, stride.size});
      groups.back().size = std::gcd(groups.back().size, stride.size);
      if (stride.axis >= 0) {
        if (is_owned_ && std::ranges::count(groups, stride.axis, &Stride::axis) != 0) return false;
        groups.back().axis = stride.axis;
        groups.back().block_size = stride.block_size;
      }
      stride.digit = groups.size() - 1;
      last_size = stride.size;
    }
    for (auto found = groups.rbegin(); found != groups.rend(); ++found)
      result_.places.push_back({found->unit * found->size, found->axis, found->block_size / found->size});
    for (Stride& stride : strides_) stride.digit = groups.size() - 1 - stride.digit;
    return groups.size() <= 6;
  }

  bool decompose(const Polynomial& position) {
    const std::vector<Digit>& places = result_.places;
    std::vector<Polynomial> digits(places.size());
    for (const auto& [part, coefficient] : parts_of(position)) {
      const std::size_t digit = strides_[known_.at({part, coefficient})].digit;
      digits[digit] = digits[digit] + coefficient.quotient(places[digit].stride) * Polynomial::term(part);
    }
    Polynomial rest = fixed_part(position) - result_.offset;
    for (std::size_t digit = 0; digit < places.size(); ++digit) {
      Polynomial steps = rest.quotient(places[digit].stride);
      if (const auto size = places[digit].stride.constant()) {
        // Beside a row's own index, -1 is the element to the left, not the end of the row above.
        const bool is_nearest = digit + 1 < places.size() && places[digit + 1].axis >= 0;
        const std::int64_t distance = rest.constant_term();
        steps = steps - steps.constant_term() +
                (distance + (!is_nearest    ? 0
                             : distance < 0 ? -*size / 2
                                            : *size / 2)) /
                    *size;
      }
      digits[digit] = digits[digit] + steps;
      rest = rest - steps * places[digit].stride;
    }
    Polynomial whole = result_.offset;
    for (std::size_t digit = 0; digit < places.size(); ++digit) whole = whole + digits[digit] * places[digit].stride;
    result_.of[position] = std::move(digits);
    return whole == position;
  }

  const Kernel& kernel_;
  Algebra& algebra_;
  bool is_owned_;
  std::vector<Stride> strides_;
  std::map<std::pair<Monomial, Polynomial>, std::size_t> known_;
  Digits result_;
};

}  // namespace

std::optional<Digits> find_digits(const Kernel& kernel, Algebra& algebra, const std::vector<Polynomial>& indices,
                                  bool is_owned) {
  return DigitFinder(kernel, algebra, is_owned).run(indices);
}

}  // namespace safetile::detail::port::lifter
