#include "partition/footprint.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace safetile::detail {

Footprint::Footprint(const std::byte* first, const Layout& layout, int element_size) {
  if (layout.size() == 0) return;
  begin_ = reinterpret_cast<std::uintptr_t>(first);
  element_size_ = element_size;
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    if (layout.extents[axis] == 1) continue;
    if (layout.strides[axis] == 0) {
      repeats_ = true;
      continue;
    }
    const Term term{std::abs(layout.strides[axis]) * element_size, layout.extents[axis] - 1};
    if (layout.strides[axis] < 0) begin_ -= term.stride * term.most;
    int place = rank_++;
    for (; place > 0 && axes_[place - 1].stride > term.stride; --place) axes_[place] = axes_[place - 1];
    axes_[place] = term;
  }
  std::int64_t reach = element_size;
  for (const Term& axis : std::span(axes_).first(rank_)) {
    gapless_ = gapless_ && axis.stride <= reach;
    reach += axis.stride * axis.most;
  }
  end_ = begin_ + reach;
}

Footprint::Footprint(const std::byte* first, std::int64_t bytes)
    : Footprint(first, Layout{.rank = 1, .extents = {bytes}, .strides = {1}}, 1) {}

bool Footprint::overlaps_itself() const {
  // Positions are distinct if each axis steps past all that the finer ones reach.
  std::int64_t reach = element_size_;
  for (const Term& axis : std::span(axes_).first(rank_)) {
    if (axis.stride < reach) return true;
    reach += axis.stride * axis.most;
  }
  return repeats_;
}

std::uint64_t Footprint::size() const {
  std::uint64_t bytes = is_empty() ? 0 : element_size_;
  for (const Term& axis : std::span(axes_).first(rank_)) bytes *= axis.most + 1;
  return bytes;
}

Footprint Footprint::range_with(const Footprint& other) const {
  const std::uintptr_t begin = is_empty() ? other.begin_ : other.is_empty() ? begin_ : std::min(begin_, other.begin_);
  return {reinterpret_cast<const std::byte*>(begin), static_cast<std::int64_t>(std::max(end_, other.end_) - begin)};
}

bool Footprint::interleaves_with(const Footprint& other) const {
  if (begin_ == other.begin_ || (gapless_ && other.gapless_)) return true;
  // A shared byte is some way up from our first, and some way down from their last. The two ways add up to the
  // distance.
  std::array<Term, 2 * max_rank + 1> terms;
  Term* end = terms.data();
  const auto add = [&](Term term) {
    Term* const place = std::find_if(terms.data(), end, [&](const Term& next) { return next.stride <= term.stride; });
    if (place != end && place->stride == term.stride) {
      place->most += term.most;
    } else if (term.most > 0) {
      *end++ = term;
      std::rotate(place, end - 1, end);
    }
  };
  for (const Footprint* side : {this, &other}) {
    std::for_each_n(side->axes_.begin(), side->rank_, add);
    add({1, side->element_size_ - 1});
  }
  return may_sum_to({terms.data(), end}, static_cast<std::int64_t>(other.end_ - 1 - begin_));
}

}  // namespace safetile::detail
