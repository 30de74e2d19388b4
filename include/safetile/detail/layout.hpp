// Where the elements of a view lie in their storage. No function here can reach an element outside its source.
#pragma once

#include <safetile/detail/dtype.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace safetile::detail {

/// The largest extent, and the most elements or programs, so that sums of two never overflow.
inline constexpr std::int64_t max_extent = std::int64_t{1} << 62;

/// Any integer in a braced list, where std::int64_t would refuse a std::size_t as narrowing.
struct Integer {
  template <std::integral N>
  constexpr Integer(N number) : value(static_cast<std::int64_t>(number)) {}

  std::int64_t value;
};

template <std::size_t Count>
constexpr std::array<std::int64_t, Count> to_array(const Integer (&list)[Count]) {
  std::array<std::int64_t, Count> values{};
  for (std::size_t i = 0; i < Count; ++i) values[i] = list[i].value;
  return values;
}

using Integers = std::span<const std::int64_t>;

/// Offsets and strides count elements. Entries past `rank` are zero. A refused request throws ShapeError.
struct Layout {
  int rank = 0;
  std::int64_t offset = 0;
  std::array<std::int64_t, max_rank> extents{};
  std::array<std::int64_t, max_rank> strides{};

  static Layout row_major(Integers shape);

  Integers shape() const { return {extents.data(), static_cast<std::size_t>(rank)}; }
  std::int64_t extent(int axis) const;
  std::int64_t stride(int axis) const;
  std::int64_t size() const;
  bool is_row_major() const;

  Layout slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const;
  Layout permute(Integers axes) const;
  Layout transpose() const;
  Layout reshape(Integers target) const;
  Layout broadcast_to(Integers target) const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

}  // namespace safetile::detail
