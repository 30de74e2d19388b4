// The matrix-vector products of a decode step, which take nearly all of its time. Each also does the small work before
// and after it, since a launch costs as much as reading several megabytes.
#pragma once

#include <array>
#include <cstddef>

#include "examples/llm/kernels/common.hpp"

namespace llm {

/// A program takes `rows` of each matrix. In each turn it asks for several pieces of them, and only then uses any.
struct Walk {
  int rows;
  int width;
  int pieces;
};

// On a GPU a program is one warp, so it needs no barrier. Each thread has four 16-byte loads of weights in flight:
// fewer leave the memory idle, and more cost so many registers that fewer programs fit.
inline constexpr st::Options projection_options{.warps = 1};
inline constexpr Walk normed_walk{.rows = 2, .width = 256, .pieces = 2};
inline constexpr Walk gated_walk{.rows = 2, .width = 256, .pieces = 1};
inline constexpr Walk residual_walk{.rows = 1, .width = 256, .pieces = 4};
// A CPU is three times as fast with few sums to clear and fold for each row.
inline constexpr Walk cpu_walk{.rows = 8, .width = 16, .pieces = 2};

/// This program's rows of each matrix, times the vector whose pieces `input` gives.
template <Walk W, class T, std::size_t Count>
auto row_products(const std::array<st::Ref<T, dyn, dyn>, Count>& matrices, const auto& input) {
  std::array<st::Tile<float, W.rows, W.width>, Count> sums;
  for (const auto turn : st::range(st::ceil_div(matrices[0].extent(1), W.pieces * W.width))) {
    std::array<st::Tile<T, W.rows, W.width>, W.pieces * Count> tiles;
    for (std::size_t i = 0; i < tiles.size(); ++i)
      tiles[i] = st::load_tile<W.rows, W.width>(matrices[i % Count], {st::program_id(0), turn * W.pieces + i / Count});
    for (int i = 0; i < W.pieces; ++i) {
      const st::Tile<float, W.width> x = input(turn * W.pieces + i);
      for (std::size_t m = 0; m < Count; ++m) sums[m] += st::cast<float>(tiles[i * Count + m]) * x;
    }
  }
  std::array<st::Tile<float, W.rows>, Count> products;
  for (std::size_t m = 0; m < Count; ++m) products[m] = st::reshape<W.rows>(st::reduce_sum<1>(sums[m]));
  return products;
}

/// The same for RMSNorm of `x`. Its factor is one number, so it can wait until the sums are done.
template <Walk W, class T, std::size_t Count>
auto normed_products(const std::array<st::Ref<T, dyn, dyn>, Count>& matrices, const st::Ref<float, dyn>& x,
                     const st::Ref<T, dyn>& norm, const st::Scalar<float>& epsilon) {
  st::Tile<float, W.width> squares = 0;
  auto products = row_products<W>(matrices, [&](const st::Index& piece) {
    const auto values = load_floats<W.width>(x, piece);
    squares += values * values;
    return values * load_floats<W.width>(norm, piece);
  });
  const auto factor = inverse_rms(st::reduce_sum<0>(squares), x.extent(0), epsilon);
  for (auto& product : products) product *= factor;
  return products;
}

// y = matrix rms_norm(x) + bias
template <class T, Walk W>
const st::Kernel normed_projection{"normed_projection",
                                   [](st::Mut<float, W.rows> y, st::Ref<T, dyn, dyn> matrix, st::Ref<T, dyn> bias,
                                      st::Ref<float, dyn> x, st::Ref<T, dyn> norm, st::Scalar<float> epsilon) {
  const auto offsets = load_floats<W.rows>(bias, y.index(0));
  y.store(normed_products<W>(std::array{matrix}, x, norm, epsilon)[0] + offsets);
}};

// y = silu(gate rms_norm(x) + gate's bias) * (up rms_norm(x) + up's bias)
template <class T, Walk W>
const st::Kernel gated_projection{
    "gated_projection", [](st::Mut<T, W.rows> y, st::Ref<T, dyn, dyn, dyn> gate_up, st::Ref<T, dyn, dyn> biases,
                           st::Ref<float, dyn> x, st::Ref<T, dyn> norm, st::Scalar<float> epsilon) {
  const auto gate_bias = load_floats<W.rows>(biases[0], y.index(0));
  const auto up_bias = load_floats<W.rows>(biases[1], y.index(0));
  const auto [gate, up] = normed_products<W>(std::array{gate_up[0], gate_up[1]}, x, norm, epsilon);
  y.store(st::cast<T>(gated(gate + gate_bias, up + up_bias)));
}};

// residual += matrix x + bias
template <class T, Walk W>
const st::Kernel residual_projection{
    "residual_projection",
    [](st::Mut<float, W.rows> residual, st::Ref<T, dyn, dyn> matrix, st::Ref<T, dyn> bias, st::Ref<T, dyn> x) {
  const auto before = residual.load();
  const auto offsets = load_floats<W.rows>(bias, residual.index(0));
  const auto input = [&](const st::Index& piece) { return load_floats<W.width>(x, piece); };
  residual.store(row_products<W>(std::array{matrix}, input)[0] + before + offsets);
}};

}  // namespace llm
