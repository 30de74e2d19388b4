// Cheaper, less exact maths functions; docs/math.md gives their errors. They may take subnormal inputs and results as
// zero. Given doubles, each is the accurate function. Call them by their full names, as in st::fast::exp(x).
#pragma once

#include <safetile/math.hpp>
#include <safetile/operators.hpp>

#include <numbers>
#include <type_traits>

namespace safetile {
namespace detail {

template <class T, int... S>
Tile<float, S...> as_single(const Tile<T, S...>& x, Location location) {
  check_element<Accepts::floats, T>();
  return cast<float>(x, location);
}

/// A number stays in f32, as it does beside any narrow float.
template <Number N>
Tile<float> as_single(N number, Location location) {
  return {number, location};
}

template <int... S>
Tile<float, S...> approximate(Opcode code, const Tile<float, S...>& x, Location location) {
  return elementwise<Accepts::floats>(code, location, x);
}

}  // namespace detail

namespace fast {

template <class T, int... S>
Tile<T, S...> exp2(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::exp2(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::native_exp2, detail::as_single(x, location), location),
                   location);
  }
}

template <class T, int... S>
Tile<T, S...> exp(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::exp(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::native_exp2,
                                       detail::as_single(x, location) * std::numbers::log2e, location),
                   location);
  }
}

template <class T, int... S>
Tile<T, S...> log2(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::log2(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::native_log2, detail::as_single(x, location), location),
                   location);
  }
}

template <class T, int... S>
Tile<T, S...> log(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::log(x, location);
  } else {
    return cast<T>(
        detail::approximate(detail::Opcode::native_log2, detail::as_single(x, location), location) * std::numbers::ln2,
        location);
  }
}

/// 1 / x.
template <class T, int... S>
Tile<T, S...> recip(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return 1 / x;
  } else {
    return cast<T>(detail::approximate(detail::Opcode::native_recip, detail::as_single(x, location), location),
                   location);
  }
}

template <class T, int... S>
Tile<T, S...> rsqrt(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::rsqrt(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::native_rsqrt, detail::as_single(x, location), location),
                   location);
  }
}

template <class T, int... S>
Tile<T, S...> sqrt(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::sqrt(x, location);
  } else {
    return cast<T>(
        detail::approximate(detail::Opcode::native_recip,
                            detail::approximate(detail::Opcode::native_rsqrt, detail::as_single(x, location), location),
                            location),
        location);
  }
}

/// For |x| up to 2^15.
template <class T, int... S>
Tile<T, S...> sin(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::sin(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::fast_sin, detail::as_single(x, location), location), location);
  }
}

/// For |x| up to 2^15.
template <class T, int... S>
Tile<T, S...> cos(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::cos(x, location);
  } else {
    return cast<T>(detail::approximate(detail::Opcode::fast_cos, detail::as_single(x, location), location), location);
  }
}

/// Its error is absolute, so results near zero have few correct digits.
template <class T, int... S>
Tile<T, S...> tanh(const Tile<T, S...>& x, detail::Location location = detail::Location::here()) {
  if constexpr (std::is_same_v<T, double>) {
    return safetile::tanh(x, location);
  } else {
    return cast<T>(fma(recip(detail::approximate(detail::Opcode::native_exp2,
                                                 detail::as_single(x, location) * (2 * std::numbers::log2e), location) +
                                 1,
                             location),
                       -2, 1, location),
                   location);
  }
}

/// a * recip(b).
template <class A, class B>
  requires detail::Operands<A, B>
auto divide(const A& a, const B& b, detail::Location location = detail::Location::here()) {
  using T = detail::Promoted<A, B>;
  if constexpr (std::is_same_v<T, double>) {
    return a / b;
  } else {
    return cast<T>(detail::as_single(a, location) * recip(detail::as_single(b, location), location), location);
  }
}

/// exp2(b * log2(a)), for a > 0.
template <class A, class B>
  requires detail::Operands<A, B>
auto pow(const A& a, const B& b, detail::Location location = detail::Location::here()) {
  using T = detail::Promoted<A, B>;
  if constexpr (std::is_same_v<T, double>) {
    return safetile::pow(a, b, location);
  } else {
    const auto exponent = detail::as_single(b, location) * fast::log2(detail::as_single(a, location), location);
    return cast<T>(fast::exp2(exponent, location), location);
  }
}

}  // namespace fast
}  // namespace safetile
