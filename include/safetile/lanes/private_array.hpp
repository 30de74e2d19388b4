// A thread's own array is a std::array of tiles. These reach into it at an index that is known only at run time.
#pragma once

#include <safetile/language.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace safetile {

/// `array[index]` in each lane, or 0 where the index is outside.
template <class T, int... S, std::size_t N, class I, int... R>
auto pick(const std::array<Tile<T, S...>, N>& array, const Tile<I, R...>& index,
          detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::integers, I>();
  const auto position = cast<std::int64_t>(index, location);
  detail::TileOf<T, detail::Broadcast<detail::ShapeOf<S...>, detail::ShapeOf<R...>>> picked(location);
  for (std::size_t i = 0; i < N; ++i) picked = where(position == i, array[i], picked, location);
  return picked;
}

/// `array[index] = value` in each lane where `active` holds. An index outside raises KernelError there.
template <class T, int... S, std::size_t N, class I, int... R, class V, int... M>
void put(std::array<Tile<T, S...>, N>& array, const Tile<I, R...>& index, const V& value,
         const Tile<bool, M...>& active, detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::integers, I>();
  const auto position = cast<std::int64_t>(index, location);
  check((position >= 0 && position < N) || !active,
        "an index is outside the array that st::put is given; correct it, or mask it", location);
  // A copy, since `value` may be one of the elements.
  const auto stored = detail::convert_at<Tile<T, S...>>(value, location);
  const auto wanted = where(active, position, -1, location);
  for (std::size_t i = 0; i < N; ++i) array[i] = where(wanted == i, stored, array[i], location);
}

}  // namespace safetile
