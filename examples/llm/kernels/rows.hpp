// What prefill does between its matrix products, to a row for each token.
#pragma once

#include "examples/llm/kernels/heads.hpp"

namespace llm {

inline constexpr int row_piece = 1024;

inline const st::Kernel add_rows{
    "add_rows", [](st::Mut<float, 1, row_piece> y, st::Ref<float, dyn, dyn> x) { y.store(y.load() + x.load_like(y)); }};

template <class T>
const st::Kernel add_bias{"add_bias", [](st::Mut<float, 1, row_piece> y, st::Ref<T, dyn> bias) {
  y.store(y.load() + load_floats<row_piece>(bias, y.index(1)));
}};

template <class T>
const st::Kernel normalize_rows{"normalize_rows", [](st::Mut<T, 1, dyn> y, st::Ref<float, dyn, dyn> x,
                                                     st::Ref<T, dyn> norm, st::Scalar<float> epsilon) {
  const auto row = x[y.index(0)];
  const st::Index pieces = st::ceil_div(row.extent(0), row_piece);
  st::Tile<float, row_piece> squares = 0;
  for (const auto piece : st::range(pieces)) {
    const auto values = load_floats<row_piece>(row, piece);
    squares += values * values;
  }
  const auto factor = inverse_rms(st::reduce_sum<0>(squares), row.extent(0), epsilon);
  for (const auto piece : st::range(pieces)) {
    const auto values = load_floats<row_piece>(row, piece) * factor * load_floats<row_piece>(norm, piece);
    st::store_tile(y[0], {piece}, st::cast<T>(values));
  }
}};

template <class T>
const st::Kernel gate_rows{"gate_rows",
                           [](st::Mut<T, 1, row_piece> y, st::Ref<float, dyn, dyn> gate, st::Ref<float, dyn, dyn> up) {
  y.store(st::cast<T>(gated(gate.load_like(y), up.load_like(y))));
}};

// In these two, the axes are the token, the head and the feature.
template <class T, int Width>
const st::Kernel rotate_heads{"rotate_heads",
                              [](st::Mut<T, 1, 8, Width> y, st::Ref<float, dyn, dyn, dyn> x, st::Ref<T, dyn> norm,
                                 st::Ref<float, dyn, dyn, dyn> turns, st::Scalar<float> epsilon) {
  const HeadNorm<T, Width> normalize(norm);
  const Rotation<Width> rotate(turns[y.index(0)]);
  y.store(st::cast<T>(rotate(normalize(st::reshape<8, Width>(x.load_like(y)), epsilon))));
}};

template <class T>
const st::Kernel round_heads{"round_heads", [](st::Mut<T, 1, 8, 128> y, st::Ref<float, dyn, dyn, dyn> x) {
  y.store(st::cast<T>(x.load_like(y)));
}};

}  // namespace llm
