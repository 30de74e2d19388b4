// C++ operators on tiles, element by element, with NumPy's broadcasting.
#pragma once

#include <safetile/detail/elementwise.hpp>

namespace safetile {

// An operator cannot take a location, so its errors name the line of the last named operation.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAFETILE_OPERATOR(symbol, accepts, Result, code, first, second)                                    \
  template <class A, class B>                                                                              \
    requires detail::Operands<A, B>                                                                        \
  auto operator symbol(const A& a, const B& b) {                                                           \
    return detail::elementwise<detail::Accepts::accepts, Result>(detail::Opcode::code, {}, first, second); \
  }
#define SAFETILE_ARITHMETIC(symbol, accepts, code)                     \
  SAFETILE_OPERATOR(symbol, accepts, void, code, a, b)                 \
  template <class T, int... S, detail::TileOrNumber B>                 \
  Tile<T, S...>& operator symbol## = (Tile<T, S...> & a, const B& b) { \
    return a = a symbol b;                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

SAFETILE_ARITHMETIC(+, numbers, add)
SAFETILE_ARITHMETIC(-, numbers, sub)
SAFETILE_ARITHMETIC(*, numbers, mul)
SAFETILE_ARITHMETIC(/, numbers, div)
SAFETILE_ARITHMETIC(%, integers, rem)
SAFETILE_ARITHMETIC(&, bits, bit_and)
SAFETILE_ARITHMETIC(|, bits, bit_or)
SAFETILE_ARITHMETIC(^, bits, bit_xor)
SAFETILE_ARITHMETIC(<<, integers, shl)
SAFETILE_ARITHMETIC(>>, integers, shr)
SAFETILE_OPERATOR(&&, truths, bool, bit_and, a, b)
SAFETILE_OPERATOR(||, truths, bool, bit_or, a, b)
SAFETILE_OPERATOR(==, anything, bool, eq, a, b)
SAFETILE_OPERATOR(!=, anything, bool, ne, a, b)
SAFETILE_OPERATOR(<, anything, bool, lt, a, b)
SAFETILE_OPERATOR(<=, anything, bool, le, a, b)
SAFETILE_OPERATOR(>, anything, bool, lt, b, a)
SAFETILE_OPERATOR(>=, anything, bool, le, b, a)

#undef SAFETILE_ARITHMETIC
#undef SAFETILE_OPERATOR

template <class T, int... S>
Tile<T, S...> operator+(const Tile<T, S...>& a) {
  return a;
}

template <class T, int... S>
Tile<T, S...> operator-(const Tile<T, S...>& a) {
  return detail::elementwise<detail::Accepts::numbers>(detail::Opcode::neg, {}, a);
}

template <class T, int... S>
Tile<T, S...> operator~(const Tile<T, S...>& a) {
  return detail::elementwise<detail::Accepts::bits>(detail::Opcode::bit_not, {}, a);
}

template <class T, int... S>
Tile<T, S...> operator!(const Tile<T, S...>& a) {
  return detail::elementwise<detail::Accepts::truths>(detail::Opcode::bit_not, {}, a);
}

template <class T, int... S>
Tile<T, S...>& operator++(Tile<T, S...>& a) {
  return a += 1;
}

template <class T, int... S>
Tile<T, S...>& operator--(Tile<T, S...>& a) {
  return a -= 1;
}

template <class T, int... S>
Tile<T, S...> operator++(Tile<T, S...>& a, int) {
  return std::exchange(a, a + 1);
}

template <class T, int... S>
Tile<T, S...> operator--(Tile<T, S...>& a, int) {
  return std::exchange(a, a - 1);
}

}  // namespace safetile
