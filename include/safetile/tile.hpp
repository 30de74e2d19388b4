#pragma once

#include <safetile/detail/forbid.hpp>
#include <safetile/detail/shape.hpp>
#include <safetile/detail/trace.hpp>
#include <safetile/element.hpp>

#include <cstdint>
#include <type_traits>

namespace safetile {

template <class T, int... S>
class Tile;

template <class T>
using Scalar = Tile<T>;
using Index = Scalar<std::int64_t>;

namespace detail {

using trace::Number;
using trace::Var;

/// Marks the constructors through which the library wraps what the tracer returns.
struct FromTrace {};

/// A tile whose shape only the tracer knows. It converts to any tile that it broadcasts to.
template <class T>
struct Unshaped {
  Var var;
};

template <class T, class N>
constexpr void check_number() {
  static_assert(is_float(dtype_of<T>) || std::is_integral_v<N>,
                "a floating-point number does not mix with an integer tile: convert the tile with st::cast<float>");
}

template <class From, class To>
inline constexpr bool widens_to = dtype_of<From> == dtype_of<To> ||
                                  (is_integer(dtype_of<To>) && promote(dtype_of<From>, dtype_of<To>) == dtype_of<To>);

}  // namespace detail

/// A value inside a kernel: an array of `T` whose extents are known at compile time.
template <class T, int... S>
class Tile {
  static_assert(Element<T>,
                "a tile holds bool, an integer of 8 to 64 bits, float, double or one of st's narrow floats");
  static_assert(((S > 0) && ...), "give every axis of a tile a fixed extent of at least 1; st::dyn is for Ref and Mut");
  static_assert(sizeof...(S) <= detail::max_rank, "use at most 6 axes");

  template <class U, int... R>
  static constexpr bool accepts =
      detail::widens_to<U, T> && detail::broadcasts_to<detail::ShapeOf<R...>, detail::ShapeOf<S...>>;

 public:
  using element_type = T;
  static constexpr int rank = sizeof...(S);

  /// Zeros.
  Tile(detail::Location location = detail::Location::here()) : Tile(0, location) {}

  /// One number in every element.
  template <detail::Number N>
  Tile(N number, detail::Location location = detail::Location::here())
      : var_(detail::trace::convert(detail::trace::Literal(number), detail::dtype_of<T>, {S...}, location)) {
    detail::check_number<T, N>();
  }

  /// Broadcasts, and widens integers.
  template <class U, int... R>
    requires accepts<U, R...>
  Tile(const Tile<U, R...>& other, detail::Location location = detail::Location::here())
      : var_(detail::trace::convert(other.traced(), detail::dtype_of<T>, {S...}, location)) {}

  template <class U, int... R>
    requires(!accepts<U, R...>)
  Tile(const Tile<U, R...>& other) : var_(other.traced()) {
    static_assert(detail::widens_to<U, T>, "these tiles have different element types: convert one with st::cast<T>");
    static_assert(!detail::widens_to<U, T>,
                  "this tile does not broadcast to the shape that is needed: change its extents, or use st::reshape");
  }

  Tile(const detail::Unshaped<T>& other, detail::Location location = detail::Location::here())
      : var_(detail::trace::convert(other.var, detail::dtype_of<T>, {S...}, location)) {}

  Tile(detail::FromTrace /*tag*/, const detail::Var& var) : var_(var) {}

  SAFETILE_FORBID(a_traced_value_has_no_truth_value_use_st_if_or_st_where,
                  "a traced value has no truth value: use st::if_, st::while_ or st::where",
                  explicit operator bool() const)

  /// For safetile's own headers.
  const detail::Var& traced() const { return var_; }

 private:
  detail::Var var_;
};

namespace detail {

/// What operators need to know of a tile or a number.
template <class X>
struct OperandTraits {
  static constexpr bool is_tile = false;
  using element = X;
  using shape = ShapeOf<>;
};

template <class T, int... S>
struct OperandTraits<Tile<T, S...>> {
  static constexpr bool is_tile = true;
  using element = T;
  using shape = ShapeOf<S...>;
};

template <class X>
concept AnyTile = OperandTraits<X>::is_tile;
template <class X>
concept TileOrNumber = AnyTile<X> || Number<X>;
/// Tiles and numbers, with at least one tile.
template <class... X>
concept Operands = (AnyTile<X> || ...) && (TileOrNumber<X> && ...);

template <class X>
using ElementOf = typename OperandTraits<X>::element;
template <class X>
using ShapeOfOperand = typename OperandTraits<X>::shape;

template <class T, class Shape>
struct TileWithShape;
template <class T, int... S>
struct TileWithShape<T, ShapeOf<S...>> {
  static_assert(((S != mismatch) && ...),
                "these tile shapes do not broadcast: from the last axis on, make their extents equal or 1");
  using type = Tile<T, (S == mismatch ? 1 : S)...>;
};

template <class T, class Shape>
using TileOf = typename TileWithShape<T, Shape>::type;

/// The element type in which `T` computes.
template <class T>
using Computed = std::conditional_t<is_narrow_float(dtype_of<T>), float, T>;

/// Converts a tile or a number, and blames the user's line. What does not convert goes to the constructor that says
/// why.
template <class To, class X>
To convert_at(const X& value, Location location) {
  if constexpr (std::is_constructible_v<To, const X&, Location>) {
    return To(value, location);
  } else {
    return value;
  }
}

template <TileOrNumber X>
trace::Operand operand(const X& value) {
  if constexpr (AnyTile<X>) {
    return value.traced();
  } else {
    return trace::Literal(value);
  }
}

}  // namespace detail
}  // namespace safetile
