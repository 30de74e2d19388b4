// Views of any shape and strides over a flat tensor, as index arithmetic on a pointer describes them.
#pragma once

#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace safetile {

/// An extent for `strided_within` to cut.
inline constexpr std::int64_t as_many_as_fit = detail::max_extent;

namespace detail {

/// Both count in elements of `line`, which has rank 1, and stay inside it.
Layout strided_layout(const Layout& line, Integers shape, Integers strides, std::int64_t offset);
Layout strided_layout_within(const Layout& line, Integers shape, Integers strides, std::int64_t offset);

template <class T, int Rank, std::size_t Count, std::size_t Strides>
View<T, Count> view_by(decltype(strided_layout)& lay_out, const View<T, Rank>& line, const Integer (&shape)[Count],
                       const Integer (&strides)[Strides], Integer offset) {
  static_assert(Rank == 1, "strides count along a tensor or view of rank 1: reshape it");
  static_assert(Count == Strides, "give one stride for each extent");
  const TensorData& data = Access::data(line).live();
  return Access::make<View<T, Count>>(
      data.with(lay_out(data.layout, to_array(shape), to_array(strides), offset.value)));
}

}  // namespace detail

SAFETILE_LENDING_BEGIN

/// The view whose element (i, j, ...) is `line[offset + i * strides[0] + j * strides[1] + ...]`. A negative extent
/// counts as 0. Unless the view is empty, a negative stride or an element outside `line` is a ShapeError.
template <class Line, std::size_t Count, std::size_t Strides>
auto strided(SAFETILE_STAYS_LIVE Line&& line, const detail::Integer (&shape)[Count],
             const detail::Integer (&strides)[Strides], detail::Integer offset = 0) {
  return detail::view_by(detail::strided_layout, line.view(), shape, strides, offset);
}

/// The same, with the extents cut so that the view fits and no two positions are one element. Axes go from the
/// outermost in. Each stays within one step of the axis before it, unless none of those has several positions. The
/// first keeps the whole rows that fit in `line`, or else one row that is cut to fit.
template <class Line, std::size_t Count, std::size_t Strides>
auto strided_within(SAFETILE_STAYS_LIVE Line&& line, const detail::Integer (&shape)[Count],
                    const detail::Integer (&strides)[Strides], detail::Integer offset = 0) {
  return detail::view_by(detail::strided_layout_within, line.view(), shape, strides, offset);
}

SAFETILE_LENDING_END

}  // namespace safetile
