// How the library's functions take tensors and views.
#pragma once

#include <safetile/safetile.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace safetile::detail::library {

template <class X>
struct ViewTraits;
template <class T, int Rank>
struct ViewTraits<View<T, Rank>> {
  using element = std::remove_const_t<T>;
  static constexpr int rank = Rank;
};
template <class T, int Rank>
struct ViewTraits<Tensor<T, Rank>> : ViewTraits<View<T, Rank>> {};
template <class T, int Rank>
struct ViewTraits<Pinned<T, Rank>> : ViewTraits<View<T, Rank>> {};

/// The element type and the rank of a tensor or view.
template <class X>
using ElementIn = typename ViewTraits<std::remove_cvref_t<X>>::element;
template <class X>
inline constexpr int rank_of = ViewTraits<std::remove_cvref_t<X>>::rank;

template <class X>
View<const ElementIn<X>, rank_of<X>> readable(const X& x) {
  return x;
}

template <class Y>
View<ElementIn<Y>, rank_of<Y>> writable(Y& y) {
  static_assert(std::is_convertible_v<Y&, View<ElementIn<Y>, rank_of<Y>>>,
                "pass a tensor or view that is not const as the output");
  return y;
}

template <class Shape>
std::string shape_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

/// Throws ShapeError unless `shape` is `wanted`.
template <std::size_t Rank, std::size_t Wanted>
void expect_shape(std::string_view function, std::string_view argument, const std::array<std::int64_t, Rank>& shape,
                  const std::array<std::int64_t, Wanted>& wanted) {
  static_assert(Rank == Wanted, "a tensor has the wrong rank for this kernel: reshape it");
  if (std::ranges::equal(shape, wanted)) return;
  throw ShapeError("st::kernels::" + std::string(function) + ": " + std::string(argument) + " has shape " +
                   shape_text(shape) + ", and must have " + shape_text(wanted));
}

template <std::size_t Rank, std::size_t Wanted>
void expect_shape(std::string_view function, std::string_view argument, const std::array<std::int64_t, Rank>& shape,
                  const std::int64_t (&wanted)[Wanted]) {
  expect_shape(function, argument, shape, std::to_array(wanted));
}

/// The same elements as a matrix whose rows are the last axis. Throws ShapeError if the other axes do not merge.
template <class T, int Rank>
View<T, 2> as_rows(const View<T, Rank>& x) {
  static_assert(Rank >= 1, "pass a tensor with at least one axis");
  if constexpr (Rank == 2) {
    return x;
  } else {
    std::int64_t rows = 1;
    for (int axis = 0; axis + 1 < Rank; ++axis) rows *= x.extent(axis);
    return x.reshape({rows, x.extent(Rank - 1)});
  }
}

template <class T, int Rank>
bool is_row_major(const View<T, Rank>& x) {
  std::int64_t stride = 1;
  for (int axis = Rank - 1; axis >= 0; stride *= x.extent(axis--)) {
    if (x.extent(axis) > 1 && x.stride(axis) != stride) return false;
  }
  return true;
}

}  // namespace safetile::detail::library
