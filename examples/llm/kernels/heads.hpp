// What attention does to heads, in prefill and in decode alike.
#pragma once

#include "examples/llm/kernels/common.hpp"

namespace llm {

/// The rotary embedding of one position. `turn` is [2, d]: the cosines, and the sines with the first half negated.
template <int Width>
struct Rotation {
  explicit Rotation(const st::Ref<float, dyn, dyn>& turn)
      : size(turn.extent(1)), cosines(load_floats<Width>(turn[0], 0)), sines(load_floats<Width>(turn[1], 0)) {}

  /// Feature i of a head turns with feature i + d / 2.
  template <int Rows>
  st::Tile<float, Rows, Width> operator()(const st::Tile<float, Rows, Width>& heads) const {
    const auto feature = st::iota<Width>();
    const auto partner = st::clamp(feature + st::where(feature < size / 2, size / 2, -(size / 2)), 0, Width - 1);
    const auto partners = st::gather<Rows, Width>(heads, {st::reshape<Rows, 1>(st::iota<Rows>()), partner});
    return heads * cosines + partners * sines;
  }

  st::Index size;
  st::Tile<float, Width> cosines;
  st::Tile<float, Width> sines;
};

/// RMSNorm of each head, or nothing if the model has no such weights.
template <class T, int Width>
struct HeadNorm {
  explicit HeadNorm(const st::Ref<T, dyn>& norm) : size(norm.extent(0)), weights(st::load_tile<Width>(norm, {0})) {}

  template <int Rows>
  st::Tile<float, Rows, Width> operator()(const st::Tile<float, Rows, Width>& heads,
                                          const st::Scalar<float>& epsilon) const {
    const auto factor = inverse_rms(st::reduce_sum<1>(heads * heads), size, epsilon);
    return st::where(size > 0, heads * factor * st::cast<float>(weights), heads);
  }

  st::Index size;
  st::Tile<T, Width> weights;
};

/// A softmax-weighted sum of values, taken a tile of keys at a time. Scores are in powers of two.
template <int Rows, int Width>
struct RunningAttention {
  st::Tile<float, Rows, 1> top = std::numeric_limits<float>::lowest();
  st::Tile<float, Rows, 1> total = 0;
  st::Tile<float, Rows, Width> sum = 0;

  template <class T, int Keys>
  void add(const st::Tile<float, Rows, Keys>& scores, const st::Tile<T, Keys, Width>& values) {
    const auto new_top = st::max(top, st::reduce_max<1>(scores));
    const auto weights = st::fast::exp2(scores - new_top);
    const auto decay = st::fast::exp2(top - new_top);
    total = total * decay + st::reduce_sum<1>(weights);
    sum = st::mma(st::cast<T>(weights), values, sum * decay);
    top = new_top;
  }
};

}  // namespace llm
