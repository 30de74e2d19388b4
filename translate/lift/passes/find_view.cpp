#include "translate/lift/passes/find_view.hpp"

#include <algorithm>

#include "translate/lift/passes/digits.hpp"
#include "translate/lift/passes/extents.hpp"
#include "translate/lift/passes/grid.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t largest_tile = 131072;

class ViewFinder {
 public:
  ViewFinder(const Kernel& kernel, Algebra& algebra, std::vector<Site> sites)
      : kernel_(kernel), algebra_(algebra), sites_(std::move(sites)) {
    // The view starts where the first store does.
    if (const auto store = std::ranges::find_if(sites_, &Site::writes); store != sites_.end())
      std::iter_swap(sites_.begin(), store);
    for (const Site& site : sites_) {
      indices_.push_back(algebra.of(site.position()));
      facts_.push_back(algebra.facts_of_any(site.guards));
    }
  }

  std::optional<View> for_reading() {
    if (!split(false) || std::ranges::any_of(digits_.offset.terms, [](const auto& term) { return term.second < 0; }))
      return std::nullopt;
    measure(false);
    return view_.is_exact ? std::optional(finished()) : std::nullopt;
  }

  std::optional<View> for_writing() {
    if (!split(true) || !separates_programs()) return std::nullopt;
    for (std::size_t digit = 0; digit < digits_.places.size(); ++digit) {
      if (!fit_into_tile(digit)) return std::nullopt;
    }
    if (may_start_before_the_tensor()) return std::nullopt;
    measure(true);
    if (!keep_rows_apart()) return std::nullopt;
    const auto shares_out = [](const ViewAxis& axis) { return axis.axis >= 0; };
    const bool is_one_run = shares_out(view_.axes[0]) && std::ranges::count_if(view_.axes, shares_out) == 1;
    if (is_one_run && ((!view_.is_exact && view_.axes.size() > 1) || view_.axes[0].tile > largest_tile))
      cut_into_chunks();
    if (view_.axes.size() > 1 && may_end_within_a_row()) return std::nullopt;
    std::int64_t elements = 1;
    for (const ViewAxis& axis : view_.axes) elements *= std::max(axis.tile, 1);
    return elements <= largest_tile ? std::optional(finished()) : std::nullopt;
  }

 private:
  Polynomial block(int axis) { return algebra_.of(leaf(Op::block, axis)); }
  const Polynomial& coordinate(std::size_t site, std::size_t digit) const {
    return digits_.of.at(indices_[site])[digit];
  }

  bool split(bool is_owned) {
    auto digits = find_digits(kernel_, algebra_, indices_, is_owned);
    if (!digits) return false;
    digits_ = *std::move(digits);
    return true;
  }

  bool may_start_before_the_tensor() {
    return digits_.offset.is_negative() || std::ranges::any_of(digits_.offset.terms, [&](const auto& term) {
      return term.second < 0 && contains(algebra_.expr(Polynomial::term(term.first)), Op::grid);
    });
  }

  // Each axis of the grid must move the index, unless only its first program gets here.
  bool separates_programs() {
    for (int axis = 0; axis < std::ssize(kernel_.axes); ++axis) {
      const bool is_used = uses(kernel_.body, Op::block, axis) || kernel_.axes[axis].count;
      if (!is_used || std::ranges::count(digits_.places, axis, &Digit::axis) != 0) continue;
      if (!std::ranges::all_of(facts_,
                               [&](const Facts& facts) { return algebra_.range(block(axis), facts).high <= 0; }))
        return false;
    }
    return true;
  }

  bool fit_into_tile(std::size_t digit) {
    const Digit& place = digits_.places[digit];
    Interval all{Interval::huge, -Interval::huge};
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      const Polynomial local = coordinate(site, digit) - (place.axis >= 0 ? block(place.axis) * place.tile : 0);
      const Interval own = algebra_.range(local, facts_[site]);
      const Dependence varies = algebra_.dependence(local);
      if (digit > 0 && (varies.on_data || varies.on_block) && reach_of(algebra_, local, sites_[site]).bounds.empty())
        return false;
      all = {std::min(all.low, own.low), std::max(all.high, own.high)};
    }
    const bool is_bounded_below = all.low > -Interval::huge / 2;
    if (place.axis >= 0 && (!is_bounded_below || all.high - all.low >= place.tile || place.tile > INT32_MAX))
      return false;
    view_.is_checked_at_run_time |= !is_bounded_below && digit > 0;
    // Views of one tensor must leave each other room.
    const int buffer = sites_[0].access->id;
    const bool is_part =
        kernel_.buffers[buffer].part_of >= 0 || std::ranges::count(kernel_.buffers, buffer, &Buffer::part_of) != 0;
    if (is_bounded_below &&
        (all.low < 0 || (is_part && place.axis < 0) || (place.axis >= 0 && all.high >= place.tile))) {
      digits_.offset = digits_.offset + place.stride * all.low;
      for (auto& [position, digits] : digits_.of) digits[digit] = digits[digit] - all.low;
    }
    return true;
  }

  void measure(bool is_owned) {
    view_.is_exact = true;
    for (std::size_t digit = 0; digit < digits_.places.size(); ++digit) {
      const Digit& place = digits_.places[digit];
      Exprs extents;
      std::set<bool> moves;
      for (std::size_t site = 0; site < sites_.size(); ++site) {
        Reach reach = reach_of(algebra_, coordinate(site, digit), sites_[site]);
        if (place.axis >= 0 && (is_owned || !reach.bounds.empty()) &&
            (!kernel_.axes[place.axis].count || reach.bounds.empty() || !reach.is_reached)) {
          const Polynomial local = coordinate(site, digit) - block(place.axis) * place.tile;
          const std::int64_t beyond = is_owned ? place.tile : algebra_.range(local).high + 1;
          if (beyond < Interval::huge / 2)
            reach.bounds.push_back(
                algebra_.expr((algebra_.of(kernel_.axes[place.axis].programs) - 1) * place.tile + beyond));
        }
        view_.is_exact &= reach.is_reached;
        if (!reach.is_reached) unreached_.insert(digit);
        if (!reach.bounds.empty()) extents.push_back(extreme(algebra_, Op::min, reach.bounds));
        moves.insert(algebra_.varying_part(coordinate(site, digit)) != 0);
      }
      // The far corner of the view is reached only if the accesses all move along the same axes.
      view_.is_exact &= moves.size() == 1 || digits_.places.size() == 1;
      view_.axes.push_back({extents.size() == sites_.size() ? extreme(algebra_, Op::max, extents) : nullptr,
                            algebra_.expr(place.stride), is_owned ? place.axis : -1,
                            is_owned && place.axis >= 0 ? static_cast<int>(place.tile) : 0});
    }
  }

  // Each stride must cover the span of the smaller ones.
  bool keep_rows_apart() {
    const std::string& name = kernel_.buffers[sites_[0].access->id].name;
    const Polynomial& unit = digits_.places.back().stride;
    if (!unit.constant())
      view_.requirements.push_back(
          {make(Op::lt, {index(0), algebra_.expr(unit)}), "the stride of " + name + " must be positive"});
    for (std::size_t digit = 1; digit < view_.axes.size(); ++digit) {
      const ViewAxis& inner = view_.axes[digit];
      view_.is_checked_at_run_time |= !inner.extent;
      if (!inner.extent) continue;
      const Polynomial& outer = digits_.places[digit - 1].stride;
      const Polynomial& stride = digits_.places[digit].stride;
      const bool is_multiple = outer.quotient(stride) * stride == outer;
      const Expr span = is_multiple ? inner.extent : inner.extent * inner.stride;
      const Expr room = algebra_.expr(is_multiple ? outer.quotient(stride) : outer);
      if (algebra_.is_at_most(span, room)) continue;
      const bool never_fits =
          (algebra_.of(room) - algebra_.of(span)).is_negative() && (!algebra_.of(room).constant() || as_integer(span));
      if (never_fits && (view_.is_exact || inner.axis < 0)) return false;
      // A bound from the size of the grid or the block may only show that some guard was not understood.
      const bool is_required =
          !unreached_.contains(digit) || (!as_integer(span) && !contains(span, Op::grid) && inner.axis < 0);
      if (is_required)
        view_.requirements.push_back({make(Op::le, {span, room}), "the rows of " + name + " must not overlap"});
      view_.is_checked_at_run_time |= !is_required;
    }
    return true;
  }

  // As under `i < n`, where i counts on over the rows. The view would lack the last of them.
  bool may_end_within_a_row() {
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      const auto has_own_bound = [&](const Polynomial& digit) {
        return std::ranges::any_of(facts_[site],
                                   [&](const Polynomial& fact) { return algebra_.varying_part(fact - digit) == 0; });
      };
      for (const Polynomial& fact : facts_[site]) {
        const auto rises_with = [&](const Polynomial& digit) {
          return std::ranges::any_of(algebra_.varying_part(digit).terms, [&](const auto& term) {
            const Polynomial slope = fact.quotient(Polynomial::term(term.first));
            return slope != 0 && !slope.is_negative();
          });
        };
        const std::vector<Polynomial>& digits = digits_.of.at(indices_[site]);
        if (std::ranges::count_if(digits, rises_with) > 1 && !has_own_bound(*std::ranges::find_if(digits, rises_with)))
          return true;
      }
    }
    return false;
  }

  // The last row may be short, which only a flat view allows.
  void cut_into_chunks() {
    const Digit& place = digits_.places[0];
    const Expr length = algebra_.expr(place.stride * place.tile);
    view_.axes = {{kernel_.axes[place.axis].programs * length, index(1), place.axis, 0, length}};
    view_.is_exact = false;
    for (auto& [position, digits] : digits_.of) digits = {position - digits_.offset};
  }

  // A tensor with a short last row is then refused before the launch, and not by a check within it.
  bool cut_to_rows() {
    for (std::size_t digit = 1; digit < view_.axes.size(); ++digit) {
      const Polynomial& outer = digits_.places[digit - 1].stride;
      const Polynomial room = outer.quotient(digits_.places[digit].stride);
      if (room * digits_.places[digit].stride != outer) return false;
      Expr& extent = view_.axes[digit].extent;
      extent = extent ? extreme(algebra_, Op::min, {extent, algebra_.expr(room)}) : algebra_.expr(room);
    }
    return true;
  }

  View finished() {
    view_.must_fit = view_.is_exact || (!unreached_.contains(0) && view_.axes.size() > 1 && cut_to_rows());
    view_.offset = algebra_.expr(digits_.offset);
    view_.coordinates = digits_.of;
    return view_;
  }

  const Kernel& kernel_;
  Algebra& algebra_;
  std::vector<Site> sites_;
  std::vector<Polynomial> indices_;
  std::vector<Facts> facts_;
  Digits digits_;
  std::set<std::size_t> unreached_;  ///< The digits whose extents are only upper bounds.
  View view_;
};

}  // namespace

std::optional<View> find_read_view(const Kernel& kernel, Algebra& algebra, const std::vector<Site>& sites) {
  return ViewFinder(kernel, algebra, sites).for_reading();
}

std::optional<View> find_owned_view(const Kernel& kernel, Algebra& algebra, const std::vector<Site>& sites) {
  return ViewFinder(kernel, algebra, sites).for_writing();
}

}  // namespace safetile::detail::port::lifter
