#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <type_traits>
#include <utility>

namespace safetile {
namespace detail::library {

/// The kernel for output tiles of `E...`. An input is named by its element type, or by Scalar<T> if it is a number.
template <class Function, class T, int... E>
struct Map {
  template <class X>
  using Input = std::conditional_t<AnyTile<X>, X, Ref<X, (E * 0 + dyn)...>>;

  template <class X>
  static auto read(const X& x, const Mut<T, E...>& y) {
    if constexpr (AnyTile<X>) {
      return x;
    } else {
      return x.load_like(y);
    }
  }

  template <class... X>
  struct Body {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
    void operator()(Mut<T, E...> y, Input<X>... inputs) const { y.store(Function{}(read(inputs, y)...)); }
  };

  template <class... X>
  static inline const Kernel<Body<X...>> kernel{"map", {}};
};

template <class X>
auto map_input() {
  if constexpr (Element<X>) {
    return std::type_identity<Scalar<X>>{};
  } else {
    return std::type_identity<ElementIn<X>>{};
  }
}

template <class Function, int... E, class T, int Rank, class... X>
Op<> launch_map(const View<T, Rank>& y, const X&... inputs) {
  return launch(Map<Function, T, E...>::template kernel<typename decltype(map_input<X>())::type...>, partition(y),
                inputs...);
}

/// Tiles are nearly square in the last two axes, since an argument may be contiguous along either.
template <class Function, std::size_t... Leading, class Y, class... X>
Op<> launch_strided_map(std::index_sequence<Leading...> /*axes*/, const Y& y, const X&... inputs) {
  return launch_map<Function, int{Leading * 0 + 1}..., 32, 64>(y, inputs...);
}

template <class X>
auto flattened(const X& x) {
  if constexpr (Element<X>) {
    return x;
  } else {
    return x.reshape({x.size()});
  }
}

}  // namespace detail::library

namespace kernels {

/// y = function(inputs...), element by element. The function is a captureless lambda, and gets a tile for each tensor,
/// which has the shape of y, and a scalar for each number. It also sees zeros that lie past the edge.
template <class Y, class Function, class... X>
Op<> map(Y&& y, Function /*function*/, const X&... inputs) {
  using namespace detail::library;
  static_assert(std::is_empty_v<Function> && std::is_default_constructible_v<Function>,
                "give map a lambda that does not capture: pass numbers as further inputs");
  const auto to = writable(y);
  [[maybe_unused]] bool is_dense = is_row_major(to);
  [[maybe_unused]] const auto inspect = [&]<class Input>(const Input& x) {
    if constexpr (!Element<Input>) {
      static_assert(rank_of<Input> == rank_of<Y>, "give each input the rank of the output: use broadcast_to");
      expect_shape("map", "an input", x.shape(), to.shape());
      is_dense = is_dense && is_row_major(readable(x));
    }
  };
  (inspect(inputs), ...);
  if constexpr (rank_of<Y> >= 2) {
    if (!is_dense) return launch_strided_map<Function>(std::make_index_sequence<rank_of<Y> - 2>{}, to, inputs...);
  }
  return launch_map<Function, 2048>(flattened(to), flattened(inputs)...);
}

}  // namespace kernels
}  // namespace safetile
