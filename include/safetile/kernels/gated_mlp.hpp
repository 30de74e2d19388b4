#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <array>
#include <type_traits>

namespace safetile {
namespace detail::library {

/// x / (1 + e^-x), as exactly as a result of type H can show.
template <class H>
struct Silu {
  auto operator()(const auto& x) const {
    if constexpr (sizeof(H) < sizeof(float)) {
      return x * fast::recip(1 + fast::exp(-x));
    } else {
      return x / (1 + exp(-x));
    }
  }
};

/// The columns are those of both products together, which is what they cost.
template <class T>
inline constexpr auto gated_mlp_tiles = [] {
  constexpr int line = 128 / sizeof(T);
  if constexpr (std::is_floating_point_v<T>) {
    return std::to_array<GemmTile>({{64, 128, line}});
  } else {
    return std::to_array<GemmTile>({{128, 256, line}, {128, 128, line}, {64, 128, line}});
  }
}();

template <class Activation, class H, class T, int Rows, int Columns, int Depth>
const Kernel gated_mlp_kernel{
    "gated_mlp", [](Mut<H, Rows, Columns> h, Ref<T, dyn, dyn> x, Ref<T, dyn, dyn> gate, Ref<T, dyn, dyn> up) {
  Tile<Accumulator<T>, Rows, Columns> gates = 0;
  Tile<Accumulator<T>, Rows, Columns> ups = 0;
  for (const auto k : range(ceil_div(x.extent(1), Depth))) {
    const auto inputs = load_tile<Rows, Depth>(x, {h.index(0), k});
    gates = mma(inputs, load_tile<Depth, Columns>(gate, {k, h.index(1)}), gates);
    ups = mma(inputs, load_tile<Depth, Columns>(up, {k, h.index(1)}), ups);
  }
  h.store(cast<H>(Activation{}(gates)*ups));
}};

}  // namespace detail::library

namespace kernels {

/// h = activation(x gate) * (x up), with one pass over x and no workspace. The activation is a captureless lambda on a
/// tile of sums; by default it is SiLU.
template <class H, class X, class Gate, class Up,
          class Activation = detail::library::Silu<detail::library::ElementIn<H>>>
Op<> gated_mlp(H&& h, const X& x, const Gate& gate, const Up& up, Activation /*activation*/ = {}) {
  using namespace detail::library;
  using T = ElementIn<X>;
  static_assert(rank_of<H> == 2 && rank_of<X> == 2 && rank_of<Gate> == 2 && rank_of<Up> == 2, "pass four matrices");
  static_assert(std::is_same_v<T, ElementIn<Gate>> && std::is_same_v<T, ElementIn<Up>>,
                "give x, gate and up one element type");
  static_assert(std::is_empty_v<Activation> && std::is_default_constructible_v<Activation>,
                "give gated_mlp a lambda that does not capture");
  expect_shape("gated_mlp", "gate", gate.shape(), {x.extent(1), gate.extent(1)});
  expect_shape("gated_mlp", "up", up.shape(), gate.shape());
  expect_shape("gated_mlp", "h", h.shape(), {x.extent(0), gate.extent(1)});
  const auto to = writable(h);
  const ProductSize size{1, to.extent(0), 2 * to.extent(1), x.extent(1), sizeof(T), sizeof(T)};
  const ProductPlan plan = plan_product(rates_of(to.device(), detail::dtype_of<T>), size, gated_mlp_tiles<T>, 1);
  return with_tile<gated_mlp_tiles<T>>(plan.tile, [&]<int Rows, int Columns, int Depth> {
    return launch(gated_mlp_kernel<Activation, ElementIn<H>, T, Rows, Columns / 2, Depth>, partition(to), x, gate, up);
  });
}

}  // namespace kernels
}  // namespace safetile
