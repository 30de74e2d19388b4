// Plain structs as bytes, for keys and entries. The fields are found by the compiler, so a new one cannot be left out:
// it is either included or, if its type has no rule here, a compile error.
#pragma once

#include <safetile/detail/fields.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ir/diagnostics.hpp"

namespace safetile::detail::cache {

struct AnyField {
  template <class T>
  operator T() const;
};

template <class Struct, class... Fields>
constexpr std::size_t count_fields() {
  if constexpr (requires { Struct{Fields{}..., AnyField{}}; }) {
    return count_fields<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

/// A tuple of references to every field.
template <class Struct>
auto fields_of(Struct& value) {
  static_assert(std::is_aggregate_v<Struct>,
                "a cache key or entry may hold only numbers, containers and plain structs");
  return tie_fields<count_fields<std::remove_const_t<Struct>>()>(value);
}

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
concept NumberArray = std::ranges::contiguous_range<T> && Number<std::ranges::range_value_t<T>>;

/// Unequal values of one type give unequal bytes.
template <class T>
void encode(const T& value, std::string& bytes) {
  if constexpr (Number<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, const char*>) {
    encode(std::string_view(value == nullptr ? "" : value), bytes);
  } else if constexpr (NumberArray<T>) {
    encode(value.size(), bytes);
    if (!value.empty()) bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
  } else if constexpr (std::ranges::range<T>) {
    encode(value.size(), bytes);
    for (const auto& element : value) encode(element, bytes);
  } else {
    std::apply([&](const auto&... fields) { (encode(fields, bytes), ...); }, fields_of(value));
  }
}

inline void take_bytes(void* target, std::size_t count, std::string_view& bytes) {
  ir::expect(count <= bytes.size(), "a cache entry is shorter than what it holds");
  if (count > 0) std::memcpy(target, bytes.data(), count);
  bytes.remove_prefix(count);
}

/// Takes from the front of `bytes` what this same build encoded.
template <class T>
void decode(T& value, std::string_view& bytes) {
  if constexpr (Number<T>) {
    take_bytes(&value, sizeof value, bytes);
  } else if constexpr (std::ranges::range<T>) {
    std::size_t size = 0;
    decode(size, bytes);
    if constexpr (requires { value.resize(size); }) value.resize(size);
    if constexpr (NumberArray<T>) {
      take_bytes(value.data(), value.size() * sizeof value[0], bytes);
    } else {
      for (auto& element : value) decode(element, bytes);
    }
  } else {
    std::apply([&](auto&... fields) { (decode(fields, bytes), ...); }, fields_of(value));
  }
}

}  // namespace safetile::detail::cache
