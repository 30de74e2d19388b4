// Printing from inside a kernel, for debugging.
#pragma once

#include <safetile/parameters.hpp>

#include <optional>
#include <string_view>
#include <type_traits>

namespace safetile {
namespace detail {

/// A label that remembers its line, since a variadic function cannot take a location of its own.
struct LocatedLabel {
  template <std::convertible_to<std::string_view> Text>
  LocatedLabel(const Text& label, Location where = Location::here()) : text(label), location(where) {}

  std::string_view text;
  Location location;
};

namespace trace {

void print(std::string_view label, const Vars& values, const std::optional<Var>& mask, Location location);

}  // namespace trace
}  // namespace detail

/// Writes a line to stdout for each element of the tiles, which broadcast together: the program's position, the
/// element's, the label and the values. An st::mask among them leaves elements out. Lines come in no fixed order.
template <class... X>
void print(const detail::LocatedLabel& label, const X&... items) {
  static_assert((0 + ... + int{detail::AnyTile<X>}) <= 16, "print at most 16 values at once");
  detail::trace::Vars values;
  std::optional<detail::trace::AccessOptions> options(std::in_place);
  [[maybe_unused]] const auto take = [&]<class Item>(const Item& item) {
    if constexpr (detail::AnyTile<Item>) {
      values.push_back(item.traced());
    } else if constexpr (std::is_convertible_v<Item, detail::MaskArgument<void>>) {
      options.emplace(detail::merge(*options, {.mask = detail::MaskArgument<void>(item).var}, label.location));
    } else {
      static_assert(detail::never<Item>, "print takes tiles and an st::mask: wrap a number in st::Scalar<T>");
    }
  };
  (take(items), ...);
  detail::trace::print(label.text, values, options->mask, label.location);
}

}  // namespace safetile
