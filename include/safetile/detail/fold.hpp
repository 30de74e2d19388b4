// The typing that reductions and scans share.
#pragma once

#include <safetile/detail/elementwise.hpp>
#include <safetile/detail/trace_fold.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile::detail {

template <int Axis, int... S>
constexpr void check_fold_axis() {
  static_assert(Axis >= 0 && Axis < static_cast<int>(sizeof...(S)),
                "reduce along an axis from 0 to the tile's rank - 1");
}

template <class Answer, Accepts What, class T, int... S>
Answer fold_by(Opcode combiner, const trace::Fold& how, const Tile<T, S...>& x, Location location) {
  check_element<What, T>();
  return {FromTrace{}, trace::fold(how, combiner, x.traced(), dtype_of<ElementOf<Answer>>, location)};
}

template <class X, std::size_t Count>
inline constexpr bool is_tuple_of = false;
template <class... X, std::size_t Count>
inline constexpr bool is_tuple_of<std::tuple<X...>, Count> = sizeof...(X) == Count;

/// An identity, or what a combiner returns, for a tile of `T`.
template <class T, class X>
Var combined_scalar(const X& value, Location location) {
  static_assert(TileOrNumber<X> && std::is_same_v<ShapeOfOperand<X>, ShapeOf<>>,
                "use a number or a scalar for each tile, both as the identity and as the result of the combiner");
  return convert_at<Scalar<Computed<T>>>(value, location).traced();
}

/// Folds tiles of `T...` by a user's lambda. `I...` counts them.
template <class... T, class Identities, class Combine, std::size_t... I>
trace::Vars fold_with(const trace::Fold& how, const trace::Vars& tiles, const Identities& identities, Combine& combine,
                      std::index_sequence<I...> /*tiles*/, Location location) {
  constexpr std::size_t count = sizeof...(T);
  static_assert(is_tuple_of<Identities, count>, "give a std::tuple with one identity for each tile");
  static_assert(std::is_invocable_v<Combine&, Scalar<Computed<T>>..., Scalar<Computed<T>>...>,
                "give the combiner a scalar parameter for each tile on the left, then one for each on the right; "
                "narrow floats arrive as float");
  auto call = [&](const trace::Vars& pair) -> trace::Vars {
    const auto result =
        combine(Scalar<Computed<T>>(FromTrace{}, pair[I])..., Scalar<Computed<T>>(FromTrace{}, pair[count + I])...);
    if constexpr (is_tuple_of<std::remove_const_t<decltype(result)>, count>) {
      return {combined_scalar<T>(std::get<I>(result), location)...};
    } else {
      static_assert(count == 1, "return a std::tuple from the combiner, with one scalar for each tile");
      return {combined_scalar<T>(result, location)...};
    }
  };
  return trace::fold(how, trace::Combiner(call), tiles, {combined_scalar<T>(std::get<I>(identities), location)...},
                     location);
}

template <class Shape, class T, int... S, class Identity, class Combine>
auto fold_tile(const trace::Fold& how, const Tile<T, S...>& x, const Identity& identity, Combine& combine,
               Location location) {
  const trace::Vars results =
      fold_with<T>(how, {x.traced()}, std::tuple<Identity>(identity), combine, std::index_sequence<0>{}, location);
  return TileOf<Computed<T>, Shape>(FromTrace{}, results.front());
}

template <class Shape, class First, class... X, class Identities, class Combine, std::size_t... I>
auto fold_tiles(const trace::Fold& how, const std::tuple<X...>& tiles, const Identities& identities, Combine& combine,
                std::index_sequence<I...> each, Location location) {
  static_assert(((AnyTile<X> && std::is_same_v<ShapeOfOperand<X>, ShapeOfOperand<First>>) && ...),
                "combine tiles of one shape: st::broadcast the smaller ones");
  const trace::Vars results =
      fold_with<ElementOf<X>...>(how, {std::get<I>(tiles).traced()...}, identities, combine, each, location);
  return std::tuple{TileOf<Computed<ElementOf<X>>, Shape>(FromTrace{}, results[I])...};
}

}  // namespace safetile::detail
