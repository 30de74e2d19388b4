// Writes out a value of the user's, so that a list of them is recognised in another process.
#pragma once

#include <safetile/detail/fields.hpp>
#include <safetile/options.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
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
  /// Only hashed.
  void bytes(const void* object, std::size_t size);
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
  } else if constexpr (requires {
                         value.has_value();
                         *value;
                       }) {
    value.has_value() ? list(*value) : list();
  } else {
    out.type(mangled_name_of<T>());
    if constexpr (count_fields<T>() > 0) {
      std::apply(list, tie_fields<count_fields<T>()>(value));
    } else if constexpr (std::is_class_v<T> && std::has_unique_object_representations_v<T>) {
      out.bytes(std::addressof(value), sizeof value);
    }
  }
}

}  // namespace safetile::detail
