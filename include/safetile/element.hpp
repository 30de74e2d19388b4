#pragma once

#include <safetile/detail/dtype.hpp>

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace safetile {
namespace detail {

/// The number as a double. One that does not fit rounds to an odd last bit, so that it cannot become a false tie.
template <class Number>
double round_to_odd(Number number) {
  const auto nearest = static_cast<double>(number);
  if constexpr (std::numeric_limits<Number>::digits > std::numeric_limits<double>::digits) {
    const auto exact = static_cast<long double>(number);
    const auto bits = std::bit_cast<Bits>(nearest);
    if (bits % 2 == 0 && (exact < nearest || exact > nearest)) {
      return std::bit_cast<double>((exact > nearest) == (exact > 0) ? bits + 1 : bits - 1);
    }
  }
  return nearest;
}

/// A float narrower than f32 on the host: it is made from any number, and reads back as a float.
template <DType Type, class Storage>
class NarrowFloat {
 public:
  static constexpr DType dtype = Type;

  NarrowFloat() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  NarrowFloat(Number value) : bits_(static_cast<Storage>(encode_float(Type, round_to_odd(value)))) {}

  operator float() const { return static_cast<float>(decode_float(Type, bits_)); }

  static constexpr NarrowFloat from_bits(Storage bits) { return std::bit_cast<NarrowFloat>(bits); }
  constexpr Storage bits() const { return bits_; }

 private:
  Storage bits_;
};

}  // namespace detail

using f16 = detail::NarrowFloat<detail::DType::f16, std::uint16_t>;
using bf16 = detail::NarrowFloat<detail::DType::bf16, std::uint16_t>;
/// A float with 10 bits of fraction, stored in 32 bits.
using tf32 = detail::NarrowFloat<detail::DType::tf32, std::uint32_t>;
/// The OCP 8-bit float with no infinity; its largest value is 448.
using f8e4m3 = detail::NarrowFloat<detail::DType::f8e4m3, std::uint8_t>;
/// The OCP 8-bit float with infinities; its largest finite value is 57344.
using f8e5m2 = detail::NarrowFloat<detail::DType::f8e5m2, std::uint8_t>;

/// In a kernel's signature: a whole axis, of a length known only at run time.
inline constexpr int dyn = -1;

namespace detail {

template <class T>
constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    if (sizeof(T) > size_of(DType::i64)) return DType::none;
    const DType smallest = std::is_signed_v<T> ? DType::i8 : DType::u8;
    return static_cast<DType>(static_cast<int>(smallest) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::f64;
  } else if constexpr (requires { requires std::is_same_v<decltype(T::dtype), const DType>; }) {
    return T::dtype;
  } else {
    return DType::none;
  }
}

template <class T>
inline constexpr DType dtype_of = find_dtype<std::remove_cv_t<T>>();

/// The value of `element` in the form that the compiler and the runtime pass around.
template <class T>
constexpr Bits bits_of(T element) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(element);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(element);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Bits>(element);
  } else {
    return element.bits();
  }
}

}  // namespace detail

/// A type that tensors and tiles can hold.
template <class T>
concept Element = detail::dtype_of<T> != detail::DType::none;

}  // namespace safetile
