// Accesses by tiles of indices. An index that is outside and not masked touches no memory and raises KernelError.
//
// C++ deduces a type from a braced list only if its items agree. So index tiles of one type give a tile of their
// shape, and a mixed list gives a value that converts to a tile, unless the shape is given, as in gather<M, N>.
#pragma once

#include <safetile/parameters.hpp>

#include <cstddef>
#include <optional>
#include <type_traits>

namespace safetile {
namespace detail {

template <class X, int... E>
using IndicesFor = std::type_identity_t<IndexList<sizeof...(E), ShapeOfOperand<X>>>;
template <class T, class Shape>
using GatherOption = std::type_identity_t<LoadOption<T, Shape>>;

template <class T, class X>
Var scattered(const X& values, Location location) {
  if constexpr (std::is_same_v<X, Unshaped<T>>) {
    return values.var;
  } else {
    return hana::unpack(ShapeOfOperand<X>{},
                        [&](auto... e) { return Stored<T, decltype(e)::value...>(values, location).tile.traced(); });
  }
}

template <Combine How, ParameterKind Kind, class T, int... E, class X>
Var update(const Region<Kind, T, E...>& a, const trace::Vars& indices, const X& values,
           const std::optional<Var>& expected, const MaskArgument<void>& mask, Location location) {
  static_assert(Kind == ParameterKind::atomic, "declare the parameter as st::Atomic, and pass st::atomic(t)");
  if constexpr (How >= Combine::add && How <= Combine::max) check_element<Accepts::numbers, T>();
  if constexpr (How >= Combine::bit_and && How <= Combine::bit_xor) check_element<Accepts::bits, T>();
  return a.traced().atomic(How, indices, scattered<T>(values, location), expected, mask.var, location);
}

}  // namespace detail

/// Reads the elements at `indices`, one tile for each axis of `x`.
template <detail::ParameterKind Kind, class T, int... E, class I, int... S, std::size_t N>
Tile<T, S...> gather(const detail::Region<Kind, T, E...>& x, const Tile<I, S...> (&indices)[N],
                     const detail::GatherOption<T, detail::ShapeOf<S...>>& first = {},
                     const detail::GatherOption<T, detail::ShapeOf<S...>>& second = {},
                     detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, x.traced().gather(detail::index_list<sizeof...(E)>(indices),
                                                 detail::merge(first.options, second.options, location), location)};
}

template <int... S, detail::ParameterKind Kind, class T, int... E>
auto gather(const detail::Region<Kind, T, E...>& x, const detail::IndicesFor<Tile<T, S...>, E...>& indices,
            const detail::GatherOption<T, void>& first = {}, const detail::GatherOption<T, void>& second = {},
            detail::Location location = detail::Location::here()) {
  detail::Unshaped<T> values{
      x.traced().gather(indices.vars, detail::merge(first.options, second.options, location), location)};
  if constexpr (sizeof...(S) == 0) {
    return values;
  } else {
    return Tile<T, S...>(values, location);
  }
}

/// Writes `values` at `indices`. Where an index repeats, one of its values stays.
template <detail::ParameterKind Kind, class T, int... E, class X>
void scatter(const detail::Region<Kind, T, E...>& z, const detail::IndicesFor<X, E...>& indices, const X& values,
             const detail::MaskArgument<void>& mask, detail::Location location = detail::Location::here()) {
  detail::check_writable<Kind>();
  z.traced().scatter(indices.vars, detail::scattered<T>(values, location), mask.var, location);
}

/// gather, for an Atomic alone.
template <class T, int... E, class I, int... S, std::size_t N>
Tile<T, S...> atomic_load(const Atomic<T, E...>& a, const Tile<I, S...> (&indices)[N],
                          const detail::GatherOption<T, detail::ShapeOf<S...>>& first = {},
                          const detail::GatherOption<T, detail::ShapeOf<S...>>& second = {},
                          detail::Location location = detail::Location::here()) {
  return gather(a, indices, first, second, location);
}

template <int... S, class T, int... E>
auto atomic_load(const Atomic<T, E...>& a, const detail::IndicesFor<Tile<T, S...>, E...>& indices,
                 const detail::GatherOption<T, void>& first = {}, const detail::GatherOption<T, void>& second = {},
                 detail::Location location = detail::Location::here()) {
  return gather<S...>(a, indices, first, second, location);
}

/// scatter, for an Atomic alone.
template <class T, int... E, class X>
void atomic_store(const Atomic<T, E...>& a, const detail::IndicesFor<X, E...>& indices, const X& values,
                  const detail::MaskArgument<void>& mask, detail::Location location = detail::Location::here()) {
  scatter(a, indices, values, mask, location);
}

#define SAFETILE_NEEDS_MASK(name)                                                                       \
  template <detail::ParameterKind Kind, class T, int... E, class X>                                     \
  void name(const detail::Region<Kind, T, E...>&, const detail::IndicesFor<X, E...>&, const X&) {       \
    static_assert(detail::never<T>, "add st::mask(m), or st::all if padding cannot reach this " #name); \
  }

// Each changes the elements at `indices` and returns their old values, or 0 where masked.
#define SAFETILE_ATOMIC(name, how)                                                                                    \
  template <detail::ParameterKind Kind, class T, int... E, class I, int... S, std::size_t N, class X>                 \
  auto name(const detail::Region<Kind, T, E...>& a, const Tile<I, S...>(&indices)[N], const X& values,                \
            const detail::MaskArgument<void>& mask, detail::Location location = detail::Location::here()) {           \
    using Old = detail::TileOf<T, detail::Broadcast<detail::ShapeOf<S...>, detail::ShapeOfOperand<X>>>;               \
    return Old(detail::Unshaped<T>{detail::update<detail::Combine::how>(a, detail::index_list<sizeof...(E)>(indices), \
                                                                        values, {}, mask, location)},                 \
               location);                                                                                             \
  }                                                                                                                   \
  template <detail::ParameterKind Kind, class T, int... E, class X>                                                   \
  detail::Unshaped<T> name(const detail::Region<Kind, T, E...>& a, const detail::IndicesFor<X, E...>& indices,        \
                           const X& values, const detail::MaskArgument<void>& mask,                                   \
                           detail::Location location = detail::Location::here()) {                                    \
    return {detail::update<detail::Combine::how>(a, indices.vars, values, {}, mask, location)};                       \
  }                                                                                                                   \
  SAFETILE_NEEDS_MASK(name)

SAFETILE_NEEDS_MASK(scatter)
SAFETILE_NEEDS_MASK(atomic_store)
SAFETILE_ATOMIC(atomic_add, add)
SAFETILE_ATOMIC(atomic_min, min)
SAFETILE_ATOMIC(atomic_max, max)
SAFETILE_ATOMIC(atomic_and, bit_and)
SAFETILE_ATOMIC(atomic_or, bit_or)
SAFETILE_ATOMIC(atomic_xor, bit_xor)
SAFETILE_ATOMIC(atomic_exchange, exchange)

#undef SAFETILE_ATOMIC
#undef SAFETILE_NEEDS_MASK

/// Writes `desired` where an element has the bits of `expected`, and returns the old values.
template <class T, int... E, detail::TileOrNumber X, detail::TileOrNumber Y>
detail::Unshaped<T> atomic_compare_exchange(const Atomic<T, E...>& a, const detail::IndicesFor<Y, E...>& indices,
                                            const X& expected, const Y& desired, const detail::MaskArgument<void>& mask,
                                            detail::Location location = detail::Location::here()) {
  return {detail::update<detail::Combine::compare_exchange>(a, indices.vars, desired,
                                                            detail::scattered<T>(expected, location), mask, location)};
}

template <class T, int... E, class I, int... S, std::size_t N, detail::TileOrNumber X, detail::TileOrNumber Y>
auto atomic_compare_exchange(const Atomic<T, E...>& a, const Tile<I, S...> (&indices)[N], const X& expected,
                             const Y& desired, const detail::MaskArgument<void>& mask,
                             detail::Location location = detail::Location::here()) {
  using Shape = detail::Broadcast<detail::ShapeOf<S...>, detail::ShapeOfOperand<X>, detail::ShapeOfOperand<Y>>;
  const detail::Unshaped<T> old{detail::update<detail::Combine::compare_exchange>(
      a, detail::index_list<sizeof...(E)>(indices), desired, detail::scattered<T>(expected, location), mask, location)};
  return detail::TileOf<T, Shape>(old, location);
}

}  // namespace safetile
