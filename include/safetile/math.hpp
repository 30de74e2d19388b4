// Element-wise functions of tiles.
#pragma once

#include <safetile/detail/elementwise.hpp>

#include <concepts>
#include <cstdint>
#include <limits>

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

// As in <cmath>. docs/math.md gives the error bounds.
SAFETILE_UNARY(exp, floats)
SAFETILE_UNARY(exp2, floats)
SAFETILE_UNARY(exp10, floats)
SAFETILE_UNARY(expm1, floats)
SAFETILE_UNARY(log, floats)
SAFETILE_UNARY(log2, floats)
SAFETILE_UNARY(log10, floats)
SAFETILE_UNARY(log1p, floats)
SAFETILE_UNARY(rsqrt, floats)
SAFETILE_UNARY(cbrt, floats)
SAFETILE_UNARY(sin, floats)
SAFETILE_UNARY(cos, floats)
SAFETILE_UNARY(tan, floats)
SAFETILE_UNARY(asin, floats)
SAFETILE_UNARY(acos, floats)
SAFETILE_UNARY(atan, floats)
SAFETILE_UNARY(sinh, floats)
SAFETILE_UNARY(cosh, floats)
SAFETILE_UNARY(tanh, floats)
SAFETILE_UNARY(asinh, floats)
SAFETILE_UNARY(acosh, floats)
SAFETILE_UNARY(atanh, floats)
SAFETILE_UNARY(erf, floats)
SAFETILE_UNARY(erfc, floats)
SAFETILE_UNARY(tgamma, floats)
SAFETILE_UNARY(lgamma, floats)
SAFETILE_UNARY(round, floats)
SAFETILE_BINARY(pow, floats)
SAFETILE_BINARY(hypot, floats)
SAFETILE_BINARY(atan2, floats)
SAFETILE_BINARY(copysign, floats)
SAFETILE_BINARY(fmin, floats)
SAFETILE_BINARY(fmax, floats)
SAFETILE_BINARY(fdim, floats)
SAFETILE_BINARY(fmod, floats)
SAFETILE_BINARY(remainder, floats)

// As in <bit>, but for signed integers too, and with results in the type of the operands.
SAFETILE_UNARY(popcount, integers)
SAFETILE_UNARY(countl_zero, integers)
SAFETILE_UNARY(countr_zero, integers)
SAFETILE_BINARY(rotl, integers)
SAFETILE_BINARY(rotr, integers)
// The upper half of the product at twice the width.
SAFETILE_BINARY(mul_high, integers)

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

/// min(max(x, low), high), so NaN propagates.
template <class X, class Low, class High>
  requires detail::Operands<X, Low> && detail::TileOrNumber<High>
auto clamp(const X& x, const Low& low, const High& high, detail::Location location = detail::Location::here()) {
  return min(max(x, low, location), high, location);
}

template <class T, int... S>
Tile<T, S...> fabs(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::elementwise<detail::Accepts::floats>(detail::Opcode::abs, location, x);
}

template <class T, int... S>
Tile<T, S...> nearbyint(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return rint(x, location);
}

/// x times 2 to the power of an integer, or of a tile of integers.
template <class T, int... S, detail::TileOrNumber N>
auto ldexp(const Tile<T, S...>& x, const N& exponent, detail::Location location = detail::Location::here()) {
  using Real = detail::Computed<T>;
  detail::check_element<detail::Accepts::integers, detail::ElementOf<N>>();
  const detail::TileOf<detail::ElementOf<N>, detail::ShapeOfOperand<N>> n(exponent, location);
  return cast<T>(detail::elementwise<detail::Accepts::floats>(detail::Opcode::ldexp, location, cast<Real>(x, location),
                                                              cast<Real>(n, location)),
                 location);
}

template <class T, int... S>
Tile<bool, S...> isnan(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::elementwise<detail::Accepts::floats, bool>(detail::Opcode::ne, location, x, x);
}

template <class T, int... S>
Tile<bool, S...> isinf(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::elementwise<detail::Accepts::floats, bool>(detail::Opcode::eq, location,
                                                            abs(cast<detail::Computed<T>>(x, location), location),
                                                            std::numeric_limits<double>::infinity());
}

template <class T, int... S>
Tile<bool, S...> isfinite(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  return detail::elementwise<detail::Accepts::floats, bool>(detail::Opcode::lt, location,
                                                            abs(cast<detail::Computed<T>>(x, location), location),
                                                            std::numeric_limits<double>::infinity());
}

template <class T, int... S>
Tile<bool, S...> signbit(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  detail::check_element<detail::Accepts::floats, T>();
  using Short = std::conditional_t<sizeof(T) == 1, std::int8_t, std::int16_t>;
  using Long = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  return detail::elementwise<detail::Accepts::integers, bool>(
      detail::Opcode::lt, location, bitcast<std::conditional_t<(sizeof(T) < 4), Short, Long>>(x, location), 0);
}

}  // namespace safetile
