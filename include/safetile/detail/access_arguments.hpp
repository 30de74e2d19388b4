// The parameter types of loads and stores. Each converts from what a user may pass, and explains what it refuses.
#pragma once

#include <safetile/detail/elementwise.hpp>
#include <safetile/detail/window.hpp>
#include <safetile/tile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace safetile::detail {

template <class X>
struct Pad {
  X value;
};

template <int... S>
struct Mask {
  Tile<bool, S...> tile;
};

struct All {};

/// An index that remembers its line, for the functions that cannot take a location of their own.
struct LocatedIndex {
  template <TileOrNumber X>
  LocatedIndex(const X& index, Location where = Location::here())
      : value(convert_at<Index>(index, where)), location(where) {}

  Index value;
  Location location;
};

/// What may be written as a `T` tile of `S...`: a number, or a tile of exactly `T` that broadcasts.
template <class T, int... S>
struct Stored {
  template <class X>
  Stored(const X& value, Location location = Location::here()) : tile(make(value, location)) {}

  template <class X>
  static Tile<T, S...> make(const X& value, Location location) {
    if constexpr (AnyTile<X>) {
      static_assert(dtype_of<ElementOf<X>> == dtype_of<T>,
                    "this tile's element type is not the tensor's: convert it with st::cast<T>");
    }
    return convert_at<Tile<T, S...>>(value, location);
  }

  Tile<T, S...> tile;
};

template <class Shape, int... R>
const Var& mask_for(const Mask<R...>& mask) {
  static_assert(std::is_void_v<Shape> ||
                    broadcasts_to<ShapeOf<R...>, std::conditional_t<std::is_void_v<Shape>, ShapeOf<R...>, Shape>>,
                "give st::mask a tile that broadcasts to the shape of the access");
  return mask.tile.traced();
}

/// An optional st::mask or st::all. `Shape` is void where only the tracer can check it.
template <class Shape>
struct MaskArgument {
  MaskArgument(All /*all*/) {}
  template <int... R>
  MaskArgument(const Mask<R...>& mask) : var(mask_for<Shape>(mask)) {}
  template <class T, int... R>
  MaskArgument(const Tile<T, R...>& /*bare*/) {
    static_assert(never<T>, "wrap the condition in st::mask(...)");
  }

  std::optional<Var> var;
};

/// An optional st::pad, st::mask or st::all.
template <class T, class Shape>
struct LoadOption {
  LoadOption() = default;
  LoadOption(All /*all*/) {}
  template <class X>
  LoadOption(const Pad<X>& pad, Location location = Location::here())
      : options{.pad = Stored<T>(pad.value, location).tile.traced()} {}
  template <int... R>
  LoadOption(const Mask<R...>& mask) : options{.mask = mask_for<Shape>(mask)} {}

  trace::AccessOptions options;
};

/// Refuses two pads or two masks.
trace::AccessOptions merge(const trace::AccessOptions& a, const trace::AccessOptions& b, Location location);

/// One index of an access, as 64-bit integers.
template <TileOrNumber X>
Var widen_index(const X& index) {
  if constexpr (AnyTile<X>) {
    check_element<Accepts::integers, ElementOf<X>>();
    return trace::cast(index.traced(), DType::i64, {});
  } else {
    return Index(index, {}).traced();
  }
}

/// A braced list of numbers and integer tiles, one for each of `Rank` axes, which broadcast against `Shape`.
template <std::size_t Rank, class Shape>
struct IndexList {
  template <TileOrNumber... X>
  IndexList(const X&... indices) : vars{widen_index(indices)...} {
    static_assert(sizeof...(X) == Rank, "give one index for each axis of the tensor");
    static_assert(is_matched<Broadcast<Shape, ShapeOfOperand<X>...>>, "make the index tiles and the values broadcast");
  }

  trace::Vars vars;
};

/// The same for a list whose items have one type.
template <std::size_t Rank, class X, std::size_t N>
trace::Vars index_list(const X (&indices)[N]) {
  static_assert(N == Rank, "give one index for each axis of the tensor");
  trace::Vars vars;
  for (const X& index : indices) vars.push_back(widen_index(index));
  return vars;
}

}  // namespace safetile::detail
