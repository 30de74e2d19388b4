// Matches what the host passes to what a kernel declares. Each mistake stops at one static_assert.
#pragma once

#include <safetile/detail/given.hpp>
#include <safetile/detail/task.hpp>
#include <safetile/param.hpp>
#include <safetile/partition.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile::detail {

/// The kind of parameter that a host type can fill. Whatever is not a tensor is taken for a number.
template <class X>
struct ArgumentTraits {
  static constexpr ParameterKind kind = ParameterKind::scalar;
  using Given = std::tuple<>;
};

template <ParameterKind Kind, class T, int Rank, bool Owned = false>
struct TensorArgumentTraits {
  static constexpr ParameterKind kind = Kind;
  static constexpr DType dtype = dtype_of<T>;
  static constexpr int rank = Rank;
  using Given = std::conditional_t<Owned, std::tuple<Tensor<std::remove_const_t<T>, Rank>>, std::tuple<>>;
};

template <class T, int Rank>
struct ArgumentTraits<Tensor<T, Rank>> : TensorArgumentTraits<ParameterKind::ref, T, Rank> {};
template <class T, int Rank>
struct ArgumentTraits<View<T, Rank>> : TensorArgumentTraits<ParameterKind::ref, T, Rank> {};
template <class T, int Rank, bool Owned>
struct ArgumentTraits<Partition<T, Rank, Owned>> : TensorArgumentTraits<ParameterKind::mut, T, Rank, Owned> {};
template <class T, int Rank>
struct ArgumentTraits<AtomicView<T, Rank>> : TensorArgumentTraits<ParameterKind::atomic, T, Rank> {};

template <class... Arguments>
using LaunchResult = typename JoinGiven<typename ArgumentTraits<std::remove_cvref_t<Arguments>>::Given...>::type;

template <class X>
inline constexpr bool is_raw_address = false;

template <class X>
inline constexpr bool is_placed = false;
template <class T, int Rank, bool Owned>
inline constexpr bool is_placed<PlacedPartition<T, Rank, Owned>> = true;

SAFETILE_LENDING_BEGIN

template <class X>
Positions positions_of(SAFETILE_STAYS_LIVE const X& argument) {
  if constexpr (is_placed<X>) {
    return Access::data(argument).positions;
  } else {
    return {};
  }
}

template <class X>
decltype(auto) without_positions(SAFETILE_STAYS_LIVE X&& argument) {
  if constexpr (!is_placed<std::remove_cvref_t<X>>) {
    return std::forward<X>(argument);
  } else if constexpr (std::is_reference_v<X>) {
    return (Access::data(argument).partition);
  } else {
    return std::move(Access::data(argument).partition);
  }
}

SAFETILE_LENDING_END

template <class T, class N>
LaunchArgument bind_number(N number) {
  if constexpr (!std::is_integral_v<T>) {
    const auto wide = static_cast<double>(number);
    const auto value = static_cast<T>(wide);
    return {.fits = !__builtin_isinf(static_cast<double>(value)) || __builtin_isinf(wide), .scalar = bits_of(value)};
  } else if constexpr (std::is_integral_v<N>) {
    const auto value = static_cast<T>(number);
    return {.fits = static_cast<N>(value) == number && (value > T{}) == (number > N{}), .scalar = bits_of(value)};
  } else {
    static_assert(never<N>, "a floating-point number does not fit an integer Scalar: pass an integer");
    return {};
  }
}

/// `Declared` is the ParameterTraits of the kernel's parameter.
template <class Declared, class X>
LaunchArgument bind_argument(X&& argument) {
  using Passed = ArgumentTraits<std::remove_cvref_t<X>>;
  constexpr Parameter parameter = Declared::description;
  if constexpr (parameter.raw != is_raw_address<std::remove_cvref_t<X>>) {
    static_assert(!parameter.raw, "this parameter is a Pointer: pass st::unsafe::pointer(t)");
    static_assert(parameter.raw, "only a Pointer takes an address: declare the parameter as st::unsafe::Pointer");
    return {};
  } else if constexpr (parameter.kind != Passed::kind) {
    static_assert(parameter.kind != ParameterKind::mut, "this parameter is a Mut: pass st::partition(t)");
    static_assert(parameter.kind != ParameterKind::atomic, "this parameter is an Atomic: pass st::atomic(t)");
    static_assert(parameter.kind != ParameterKind::ref, "this parameter is a Ref: pass a plain tensor or view");
    static_assert(parameter.kind != ParameterKind::scalar, "this parameter is a Scalar: pass a number");
    return {};
  } else if constexpr (is_param<std::remove_cvref_t<X>>) {
    static_assert(parameter.dtype == dtype_of<typename std::remove_cvref_t<X>::value_type>,
                  "this Param has the wrong type: give it the type of the Scalar that the kernel declares");
    return {.param = Access::data(argument)};
  } else if constexpr (parameter.kind == ParameterKind::scalar) {
    static_assert(Element<std::remove_cvref_t<X>>, "this parameter is a Scalar: pass a number");
    return bind_number<typename Declared::element>(argument);
  } else {
    static_assert(parameter.dtype == Passed::dtype,
                  "this tensor has the wrong element type: pass one of the type that the kernel declares");
    static_assert(parameter.rank == Passed::rank,
                  "this tensor has the wrong rank: reshape it to as many axes as the kernel declares");
    if constexpr (parameter.kind == ParameterKind::mut) {
      static_assert(std::is_same_v<X, std::remove_cvref_t<X>>,
                    "a partition cannot be copied: use std::move, or call st::partition again");
      return std::move(Access::data(argument));
    } else {
      return {.tensor = Access::data(argument)};
    }
  }
}

}  // namespace safetile::detail
