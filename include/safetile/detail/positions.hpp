// The data that a partition takes its position from, with its types erased.
#pragma once

#include <safetile/detail/task.hpp>
#include <safetile/param.hpp>
#include <safetile/view.hpp>

#include <cstdint>
#include <span>
#include <type_traits>

namespace safetile::detail {

/// As the caller gave them: the launch checks them, so that a refusal can hand back a tensor that was given away.
struct Positions {
  PlacementKind kind = PlacementKind::none;  ///< Never segment_tiles: the Mut decides that.
  int axis = 0;
  std::int64_t length = 0;  ///< Of a window.
  DType dtype = DType::none;
  bool is_tensor = true;
  LaunchArgument source{};
};

/// As make_launch, with one entry of `positions` for each argument.
TaskHandle make_placed_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments,
                              std::span<const Positions> positions);

template <class X>
inline constexpr bool is_param = false;
template <class T>
inline constexpr bool is_param<Param<T>> = true;

template <class X>
inline constexpr bool is_tensor_or_view = false;
template <class T, int Rank>
inline constexpr bool is_tensor_or_view<Tensor<T, Rank>> = true;
template <class T, int Rank>
inline constexpr bool is_tensor_or_view<View<T, Rank>> = true;

template <class X>
Positions window_positions(int axis, const X& position, std::int64_t length) {
  Positions positions{PlacementKind::window, axis, length, DType::i64, is_tensor_or_view<X>};
  if constexpr (is_tensor_or_view<X> || is_param<X>) {
    using Value = typename X::value_type;
    static_assert(std::is_integral_v<Value> && !std::is_same_v<Value, bool>, "give window an integer position");
    positions.dtype = dtype_of<Value>;
    if constexpr (is_param<X>) {
      positions.source.param = Access::data(position);
    } else {
      positions.source.tensor = Access::data(position);
    }
  } else {
    static_assert(std::is_integral_v<X>, "give window its position as an integer, an st::Param or a tensor");
    positions.source.scalar = static_cast<Bits>(position);
  }
  return positions;
}

template <class X>
Positions listed_positions(PlacementKind kind, int axis, const X& list) {
  static_assert(is_tensor_or_view<X>, "pass indices and offsets as a tensor or view: make one with st::from_host");
  if constexpr (is_tensor_or_view<X>) {
    constexpr DType dtype = dtype_of<typename X::value_type>;
    static_assert(dtype == DType::i32 || dtype == DType::i64, "give indices and offsets the type int32_t or int64_t");
    static_assert(X::rank == 1, "give indices and offsets one axis: reshape them");
    return {.kind = kind, .axis = axis, .dtype = dtype, .source = {.tensor = Access::data(list)}};
  } else {
    return {};
  }
}

}  // namespace safetile::detail
