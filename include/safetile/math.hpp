// Element-wise functions of tiles.
#pragma once

#include <safetile/detail/elementwise.hpp>

#include <concepts>

namespace safetile {

/// Converts each element. Floats round once, to nearest even; float to integer saturates, and NaN gives 0.
template <Element To, class T, int... S>
Tile<To, S...> cast(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::trace::cast(x.traced(), detail::dtype_of<To>, location)};
}

/// Reads the bits of each element as another type of the same size.
template <Element To, class T, int... S>
Tile<To, S...> bitcast(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  static_assert(sizeof(To) == sizeof(T), "bitcast to a type of the same size, or convert the value with st::cast");
  static_assert(!std::is_same_v<To, bool> && !std::is_same_v<T, bool>, "convert to or from bool with st::cast");
  return {detail::FromTrace{}, detail::trace::bitcast(x.traced(), detail::dtype_of<To>, location)};
}

/// `a` where the condition holds, else `b`. Two numbers give their common C++ type.
template <class C, int... S, detail::TileOrNumber A, detail::TileOrNumber B>
auto where(const Tile<C, S...>& condition, const A& a, const B& b,
           detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::truths, C>();
  if constexpr (detail::Operands<A, B>) {
    using T = detail::Promoted<A, B>;
    detail::check_numbers<T, A, B>();
    using Shape = detail::Broadcast<detail::ShapeOf<S...>, detail::ShapeOfOperand<A>, detail::ShapeOfOperand<B>>;
    return detail::TileOf<T, Shape>(
        detail::FromTrace{},
        detail::trace::apply(detail::Opcode::select, detail::dtype_of<T>,
                             {condition.traced(), detail::operand(a), detail::operand(b)}, location));
  } else {
    return where(condition, Scalar<std::common_type_t<A, B>>(a, location), b, location);
  }
}

/// The quotient of integers, rounded up.
template <class A, class B>
  requires detail::Operands<A, B>
auto ceil_div(const A& a, const B& b, detail::Location location = detail::Location::here()) {
  using T = detail::Promoted<A, B>;
  detail::check_element<detail::Accepts::integers, T>();
  detail::check_numbers<T, A, B>();
  return detail::TileOf<T, detail::Broadcast<detail::ShapeOfOperand<A>, detail::ShapeOfOperand<B>>>(
      detail::FromTrace{},
      detail::trace::ceil_div(detail::dtype_of<T>, detail::operand(a), detail::operand(b), location));
}

/// The same for host integers.
template <std::integral A, std::integral B>
constexpr auto ceil_div(A a, B b) {
  return b == 0 ? 0 : a / b + (a % b != 0 && (a % b > 0) == (b > 0) ? 1 : 0);
}

#define SAFETILE_UNARY(name, accepts)                                                                \
  template <class T, int... S>                                                                       \
  Tile<T, S...> name(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) { \
    return detail::elementwise<detail::Accepts::accepts>(detail::Opcode::name, location, x);         \
  }
#define SAFETILE_BINARY(name, accepts)                                                          \
  template <class A, class B>                                                                   \
    requires detail::Operands<A, B>                                                             \
  auto name(const A& a, const B& b, detail::Location location = detail::Location::here()) {     \
    return detail::elementwise<detail::Accepts::accepts>(detail::Opcode::name, location, a, b); \
  }

SAFETILE_UNARY(abs, numbers)
SAFETILE_UNARY(sqrt, floats)
SAFETILE_UNARY(floor, floats)
SAFETILE_UNARY(ceil, floats)
SAFETILE_UNARY(trunc, floats)
SAFETILE_UNARY(rint, floats)
SAFETILE_UNARY(exp, floats)
// These two propagate NaN.
SAFETILE_BINARY(min, numbers)
SAFETILE_BINARY(max, numbers)

#undef SAFETILE_BINARY
#undef SAFETILE_UNARY

/// a * b + c, with one rounding.
template <class A, class B, class C>
  requires detail::Operands<A, B, C>
auto fma(const A& a, const B& b, const C& c, detail::Location location = detail::Location::here()) {
  return detail::elementwise<detail::Accepts::floats>(detail::Opcode::fma, location, a, b, c);
}

}  // namespace safetile
