// Loads and stores of rectangular tiles. On a Mut, coordinates count from the start of the owned region.
#pragma once

#include <safetile/parameters.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

template <class T, int... S>
using TileOption = std::type_identity_t<LoadOption<T, ShapeOf<S...>>>;
template <int... S>
using TileMask = std::type_identity_t<MaskArgument<ShapeOf<S...>>>;

template <std::size_t TileRank, std::size_t Rank, std::size_t N>
trace::Vars block_position(const Index (&position)[N]) {
  static_assert(TileRank == Rank, "give the tile one extent for each axis of the tensor; x[i] drops an axis");
  return index_list<Rank>(position);
}

}  // namespace detail

/// Reads the tile whose first element is at `offset`, and pads what lies outside.
template <int... S, detail::ParameterKind Kind, class T, int... E, std::size_t N>
Tile<T, S...> load_at(const detail::Region<Kind, T, E...>& x, const Index (&offset)[N],
                      const detail::TileOption<T, S...>& first = {}, const detail::TileOption<T, S...>& second = {},
                      detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, x.traced().load(detail::block_position<sizeof...(S), sizeof...(E)>(offset), {S...},
                                               detail::merge(first.options, second.options, location), location)};
}

/// The same from a Ref, with neighbours in the tile lying `steps` apart in `x`. The steps are plain numbers, from 1 up.
template <int... S, class T, int... E, std::size_t N, std::size_t Steps>
Tile<T, S...> load_strided(const Ref<T, E...>& x, const Index (&offset)[N], const int (&steps)[Steps],
                           const detail::TileOption<T, S...>& first = {},
                           const detail::TileOption<T, S...>& second = {},
                           detail::Location location = detail::Location::here()) {
  static_assert(Steps == sizeof...(E), "give one step for each axis of the tensor");
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> Tile<T, S...> {
    return {detail::FromTrace{},
            x.traced().load_strided(detail::block_position<sizeof...(S), sizeof...(E)>(offset), {steps[I]...}, {S...},
                                    detail::merge(first.options, second.options, location), location)};
  }(std::make_index_sequence<Steps>{});
}

/// Cuts `x` into tiles of `S...`, reads the one at `index`, and pads what lies outside.
template <int... S, detail::ParameterKind Kind, class T, int... E, std::size_t N>
Tile<T, S...> load_tile(const detail::Region<Kind, T, E...>& x, const Index (&index)[N],
                        const detail::TileOption<T, S...>& first = {}, const detail::TileOption<T, S...>& second = {},
                        detail::Location location = detail::Location::here()) {
  const auto offsets =
      detail::trace::Window::tile_offsets(detail::block_position<sizeof...(S), sizeof...(E)>(index), {S...}, location);
  return {detail::FromTrace{},
          x.traced().load(offsets, {S...}, detail::merge(first.options, second.options, location), location)};
}

/// Which elements of the tile at `index` lie inside `x`.
template <int... S, detail::ParameterKind Kind, class T, int... E, std::size_t N>
Tile<bool, S...> valid_tile(const detail::Region<Kind, T, E...>& x, const Index (&index)[N],
                            detail::Location location = detail::Location::here()) {
  const auto offsets =
      detail::trace::Window::tile_offsets(detail::block_position<sizeof...(S), sizeof...(E)>(index), {S...}, location);
  return {detail::FromTrace{}, x.traced().valid(offsets, {S...}, location)};
}

/// Writes a tile with its first element at `offset`, and drops what lies outside the owned region.
template <detail::ParameterKind Kind, class T, int... E, std::size_t N, class U, int... S>
void store_at(const detail::Region<Kind, T, E...>& z, const Index (&offset)[N], const Tile<U, S...>& tile,
              const detail::TileMask<S...>& mask = all, detail::Location location = detail::Location::here()) {
  detail::check_writable<Kind>();
  detail::check_not_atomic<Kind>();
  z.traced().store(detail::block_position<sizeof...(S), sizeof...(E)>(offset),
                   detail::Stored<T, S...>(tile).tile.traced(), mask.var, location);
}

/// Cuts the owned region into tiles of this shape, writes the one at `index`, and drops what lies outside.
template <detail::ParameterKind Kind, class T, int... E, std::size_t N, class U, int... S>
void store_tile(const detail::Region<Kind, T, E...>& z, const Index (&index)[N], const Tile<U, S...>& tile,
                const detail::TileMask<S...>& mask = all, detail::Location location = detail::Location::here()) {
  detail::check_writable<Kind>();
  detail::check_not_atomic<Kind>();
  const auto offsets =
      detail::trace::Window::tile_offsets(detail::block_position<sizeof...(S), sizeof...(E)>(index), {S...}, location);
  z.traced().store(offsets, detail::Stored<T, S...>(tile).tile.traced(), mask.var, location);
}

}  // namespace safetile
