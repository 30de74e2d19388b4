// Reductions over all of a block's lanes, and the atomics of its shared memory.
#pragma once

#include <safetile/lanes/numbering.hpp>

#include <cstdint>
#include <limits>

namespace safetile::block {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAFETILE_BLOCK_REDUCTION(name, reduced)                                                  \
  template <class T, int... S>                                                                   \
  Scalar<T> name(const Tile<T, S...>& v, detail::Location location = detail::Location::here()) { \
    const auto line = reshape<detail::lane_count<S...>>(v, location);                            \
    return cast<T>(reshape<>(reduced, location), location);                                      \
  }
#define SAFETILE_BLOCK_REDUCTION_AS_TILES(name) SAFETILE_BLOCK_REDUCTION(name, safetile::name<0>(line, location))
#define SAFETILE_BLOCK_REDUCTION_BY(name, join)                                                \
  SAFETILE_BLOCK_REDUCTION(name,                                                               \
                           safetile::reduce<0>(line, std::numeric_limits<double>::quiet_NaN(), \
                                               [](const auto& a, const auto& b) { return join(a, b); }, location))
// NOLINTEND(bugprone-macro-parentheses)

SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_sum)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_product)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_and)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_or)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_xor)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_any)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_all)
// These two give NaN if there is one, and the next two only if all are.
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_max)
SAFETILE_BLOCK_REDUCTION_AS_TILES(reduce_min)
SAFETILE_BLOCK_REDUCTION_BY(reduce_fmax, safetile::fmax)
SAFETILE_BLOCK_REDUCTION_BY(reduce_fmin, safetile::fmin)

#undef SAFETILE_BLOCK_REDUCTION_BY
#undef SAFETILE_BLOCK_REDUCTION_AS_TILES
#undef SAFETILE_BLOCK_REDUCTION

/// As if each lane where `active` holds, from the first to the last, did `old = tile[index]` and then
/// `tile[index] = combine(old, value)`. Gives the old values, and 0 in the other lanes. `combine` takes whole tiles.
/// It takes as many rounds as the most lanes that name one element.
template <class T, int Extent, class I, int... S, class V, class Combine>
Tile<T, S...> update(Tile<T, Extent>& tile, const Tile<I, S...>& index, const Tile<V, S...>& value,
                     const Tile<bool, S...>& active, Combine combine,
                     detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::integers, I>();
  const auto position = cast<std::int64_t>(index, location);
  const auto inside = position >= 0 && position < Extent;
  check(inside || !active, "an index is outside the tile that st::block::update is given; correct it, or mask it",
        location);
  const auto own = cast<int>(detail::lane_numbers<S...>(location), location);
  Tile<bool, S...> waiting = active && inside;
  Tile<T, S...> old(location);
  const auto round = [&] {
    const Tile<int, Extent> nobody(detail::lane_count<S...>, location);
    const Tile<int, Extent> first(detail::FromTrace{},
                                  detail::trace::scatter(detail::Combine::min, nobody.traced(), {position.traced()},
                                                         own.traced(), waiting.traced(), location));
    const auto goes = waiting && gather(first, {position}, mask(waiting), {}, location) == own;
    const auto seen = gather(tile, {position}, mask(goes), {}, location);
    tile = scatter(tile, {position}, detail::convert_at<Tile<T, S...>>(combine(seen, value), location), mask(goes),
                   location);
    old = where(goes, seen, old, location);
    waiting = waiting && !goes;
  };
  while_([&] { return block::reduce_any(waiting, location); }, round, location);
  return old;
}

}  // namespace safetile::block
