// The fields of a plain struct, as the compiler finds them.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile::detail {

template <std::size_t>
struct AnyField {
  template <class T>
  operator T() const;
};
template <class Derived>
struct AnyBase {
  template <class T>
    requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
  operator T() const;
};

template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && !requires { T{AnyBase<T>{}}; };

inline constexpr std::size_t most_fields = 14;

/// Whether structured bindings surely find exactly these fields. Parentheses rule out arrays, which braces flatten.
template <class T, std::size_t... I>
constexpr bool has_fields(std::index_sequence<I...> /*fields*/) {
  return requires { T{AnyField<I>{}...}; } && !requires { T{AnyField<I>{}..., {}}; } && !requires {
    T{AnyField<I>{}..., AnyField<0>{}};
  } && (sizeof...(I) == 1 || std::is_constructible_v<T, AnyField<I>...>);
}

/// 0 if the fields cannot be reached.
template <class T, std::size_t Count = most_fields>
constexpr std::size_t count_fields() {
  if constexpr (Count == 0 || !PlainStruct<T>) {
    return 0;
  } else if constexpr (has_fields<T>(std::make_index_sequence<Count>{})) {
    return Count;
  } else {
    return count_fields<T, Count - 1>();
  }
}

/// A tuple of references to the fields of a struct that has `Count` of them.
template <std::size_t Count, class Struct>
auto tie_fields(Struct& value) {
  static_assert(Count >= 1 && Count <= most_fields, "add a line below for this number of fields");
#define SAFETILE_FIELDS(number, ...) \
  if constexpr (Count == (number)) { \
    auto& [__VA_ARGS__] = value;     \
    return std::tie(__VA_ARGS__);    \
  }
  SAFETILE_FIELDS(1, a)
  SAFETILE_FIELDS(2, a, b)
  SAFETILE_FIELDS(3, a, b, c)
  SAFETILE_FIELDS(4, a, b, c, d)
  SAFETILE_FIELDS(5, a, b, c, d, e)
  SAFETILE_FIELDS(6, a, b, c, d, e, f)
  SAFETILE_FIELDS(7, a, b, c, d, e, f, g)
  SAFETILE_FIELDS(8, a, b, c, d, e, f, g, h)
  SAFETILE_FIELDS(9, a, b, c, d, e, f, g, h, i)
  SAFETILE_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  SAFETILE_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  SAFETILE_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  SAFETILE_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  SAFETILE_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
#undef SAFETILE_FIELDS
}

}  // namespace safetile::detail
