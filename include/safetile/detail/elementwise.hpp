// The typing of element-wise operations: promotion, broadcasting, and the element types that each accepts.
#pragma once

#include <safetile/tile.hpp>

#include <type_traits>

namespace safetile::detail {

template <class Widest, class... X>
struct Promotion {
  using type = Widest;
};

template <class Widest, class X, class... Rest>
struct Promotion<Widest, X, Rest...> {
  static constexpr DType next = dtype_of<ElementOf<X>>;
  static constexpr DType joint = !AnyTile<X>              ? dtype_of<Widest>
                                 : std::is_void_v<Widest> ? next
                                                          : promote(dtype_of<Widest>, next);
  static_assert(!AnyTile<X> || joint != DType::none, "these element types do not mix: convert one with st::cast<T>");
  using type = typename Promotion<std::conditional_t<joint == dtype_of<Widest>, Widest, ElementOf<X>>, Rest...>::type;
};

/// The widest element type among the tiles in `X...`.
template <class... X>
using Promoted = typename Promotion<void, X...>::type;

enum class Accepts : std::uint8_t { anything, numbers, integers, bits, truths, floats };

template <Accepts What, class T>
constexpr void check_element() {
  constexpr DType type = dtype_of<T>;
  static_assert(What != Accepts::numbers || type != DType::boolean,
                "bool tiles have no arithmetic: use &&, || and st::where, or convert with st::cast<int>");
  static_assert(What != Accepts::integers || is_integer(type),
                "this needs an integer tile: convert with st::cast<int>");
  static_assert(What != Accepts::bits || !is_float(type),
                "bit operations need an integer or bool tile: use st::bitcast");
  static_assert(What != Accepts::truths || type == DType::boolean,
                "this needs a bool tile: compare first, as in x != 0");
  static_assert(What != Accepts::floats || is_float(type), "this needs a float tile: convert with st::cast<float>");
}

template <class T, class... X>
constexpr void check_numbers() {
  (check_number<T, std::conditional_t<AnyTile<X>, int, X>>(), ...);
}

template <Accepts What, class Result = void, class... X>
auto elementwise(Opcode code, Location location, const X&... operands) {
  using T = Promoted<X...>;
  check_element<What, T>();
  check_numbers<T, X...>();
  using Answer = TileOf<std::conditional_t<std::is_void_v<Result>, T, Result>, Broadcast<ShapeOfOperand<X>...>>;
  return Answer(FromTrace{}, trace::apply(code, dtype_of<T>, {operand(operands)...}, location));
}

}  // namespace safetile::detail
