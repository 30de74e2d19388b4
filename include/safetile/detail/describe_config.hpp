// Writes out a value of the user's, so that a list of them is recognised in another process.
#pragma once

#include <safetile/options.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace safetile::detail {

/// Hashes what it is told, and also spells it out if it has a text. Tuning files hold the hash, so it must not change.
class ConfigWriter {
 public:
  explicit ConfigWriter(std::string* text = nullptr) : text_(text) {}

  void word(std::string_view word);
  void integer(std::int64_t number);
  void real(double number);
  void type(const char* mangled_name);
  void options(const Options& options);
  void open();
  void close();

  std::uint64_t hash() const { return hash_; }

 private:
  void mix(std::uint64_t value);
  void mix(char kind, std::string_view letters);
  void spell(std::string_view item);

  std::string* text_;
  std::uint64_t hash_ = 0;
};

template <class T>
const char* mangled_name_of() {
#ifdef __cpp_rtti
  return typeid(T).name();
#else
  return __PRETTY_FUNCTION__;
#endif
}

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

inline constexpr std::size_t most_fields = 8;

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
  if constexpr (Count == 0 || !std::is_aggregate_v<T> || !std::is_class_v<T>) {
    return 0;
  } else if constexpr (requires { T{AnyBase<T>{}}; }) {
    return 0;
  } else if constexpr (has_fields<T>(std::make_index_sequence<Count>{})) {
    return Count;
  } else {
    return count_fields<T, Count - 1>();
  }
}

template <std::size_t Count, class T, class Visitor>
void visit_fields(const T& value, const Visitor& visit) {
#define SAFETILE_FIELDS(count, ...)    \
  if constexpr (Count == (count)) {    \
    const auto& [__VA_ARGS__] = value; \
    visit(__VA_ARGS__);                \
  }
  SAFETILE_FIELDS(1, a)
  SAFETILE_FIELDS(2, a, b)
  SAFETILE_FIELDS(3, a, b, c)
  SAFETILE_FIELDS(4, a, b, c, d)
  SAFETILE_FIELDS(5, a, b, c, d, e)
  SAFETILE_FIELDS(6, a, b, c, d, e, f)
  SAFETILE_FIELDS(7, a, b, c, d, e, f, g)
  SAFETILE_FIELDS(8, a, b, c, d, e, f, g, h)
#undef SAFETILE_FIELDS
}

template <class T>
void describe_config(const T& value, ConfigWriter& out) {
  const auto list = [&](const auto&... items) {
    out.open();
    (describe_config(items, out), ...);
    out.close();
  };
  if constexpr (std::is_same_v<T, Options>) {
    out.options(value);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    out.real(static_cast<double>(value));
  } else if constexpr (requires { std::string_view(to_string(value)); }) {
    out.word(to_string(value));
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    if constexpr (std::is_pointer_v<T>) {
      if (value == nullptr) return out.word("null");
    }
    out.word(value);
  } else if constexpr (std::is_empty_v<T>) {
    out.type(mangled_name_of<T>());
  } else if constexpr (requires { std::begin(value) != std::end(value); }) {
    out.open();
    for (const auto& item : value) describe_config(item, out);
    out.close();
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(list, value);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    visit(list, value);
  } else if constexpr (requires { value.has_value() ? *value : *value; }) {
    value.has_value() ? list(*value) : list();
  } else {
    // Not its bytes, which may be padding or addresses.
    out.type(mangled_name_of<T>());
    visit_fields<count_fields<T>()>(value, list);
  }
}

}  // namespace safetile::detail
