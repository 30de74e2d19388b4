// Pipelines of small kernels for st::fuse, and the kernels that one would write by hand in their place.
#pragma once

#include <safetile/kernels/softmax.hpp>
#include <safetile/safetile.hpp>

#include <numbers>

#include "bench/kernels.hpp"

namespace safetile::bench::pipelines {

using Line = View<float, 1>;
using Matrix = View<bf16, 2>;
using Batches = View<bf16, 3>;

template <int Step>
Tile<float, 1024> unary_step(const Tile<float, 1024>& x) {
  if constexpr (Step == 0) return x * 1.5F;
  if constexpr (Step == 1) return x + 0.25F;
  if constexpr (Step == 2) return tanh(x);
  if constexpr (Step == 3) return x * x;
  if constexpr (Step == 4) return sqrt(x + 1);
  return exp(-x);
}

template <int... Steps>
const Kernel unary{"unary", [](Mut<float, 1024> y, Ref<float, dyn> x) {
  auto values = x.load_like(y);
  ((values = unary_step<Steps>(values)), ...);
  y.store(values);
}};

inline Op<> six_launches(const Line& y, const Line& x, const Line& t, const Line& u) {
  return launch(unary<0>, partition(t), x)
      .then(launch(unary<1>, partition(u), t))
      .then(launch(unary<2>, partition(t), u))
      .then(launch(unary<3>, partition(u), t))
      .then(launch(unary<4>, partition(t), u))
      .then(launch(unary<5>, partition(y), t));
}

/// In the form with tanh, written as a sigmoid.
template <int... S>
Tile<float, S...> gelu(const Tile<float, S...>& x) {
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * fast::recip(1 + fast::exp(x * (-slope - slope * 0.044715 * x * x)));
}

using OperandRef = Ref<bf16, dyn, dyn>;

inline const Kernel add_bias{"add_bias", [](Mut<bf16, 8, 256> y, OperandRef x, Ref<bf16, dyn> bias) {
  y.store(x.load_like(y) + load_tile<256>(bias, {y.index(1)}));
}};
inline const Kernel activate{
    "gelu", [](Mut<bf16, 8, 256> y, OperandRef x) { y.store(cast<bf16>(gelu(cast<float>(x.load_like(y))))); }};
inline const Kernel add_residual{"add_residual", [](Mut<bf16, 8, 256> y, OperandRef x, OperandRef residual) {
  y.store(x.load_like(y) + residual.load_like(y));
}};
inline const Kernel whole_layer{
    "layer", [](Mut<bf16, 128, 256> y, OperandRef a, OperandRef b, Ref<bf16, dyn> bias, OperandRef residual) {
  Tile<float, 128, 256> sum = 0;
  for (const auto k : range(ceil_div(a.extent(1), 64)))
    sum = mma(load_tile<128, 64>(a, {y.index(0), k}), load_tile<64, 256>(b, {k, y.index(1)}), sum);
  y.store(cast<bf16>(gelu(sum + cast<float>(load_tile<256>(bias, {y.index(1)}))) + cast<float>(residual.load_like(y))));
}};

inline Op<> layer_in_four(const Matrix& y, const Matrix& a, const Matrix& b, const View<bf16, 1>& bias,
                          const Matrix& residual) {
  auto t = temporary<bf16>(y.device(), y.shape());
  auto u = temporary<bf16>(y.device(), y.shape());
  return launch(kernels::gemm<bf16, 128, 256, 64>, partition(t), a, b)
      .then(launch(add_bias, partition(u), t, bias))
      .then(launch(activate, partition(t), u))
      .then(launch(add_residual, partition(y), t, residual));
}

inline const Kernel batched_product{
    "product", [](Mut<bf16, 1, 128, 128> c, Ref<bf16, dyn, dyn, dyn> a, Ref<bf16, dyn, dyn, dyn> b) {
  Tile<float, 128, 128> sum = 0;
  for (const auto k : range(ceil_div(a.extent(2), 64)))
    sum = mma(load_tile<128, 64>(a[c.index(0)], {c.index(1), k}), load_tile<64, 128>(b[c.index(0)], {k, c.index(2)}),
              sum);
  c[0].store(cast<bf16>(sum));
}};
inline const Kernel scaled_scores{"scores", [](Mut<bf16, 1, 128, 128> s, Ref<bf16, dyn, dyn, dyn> q,
                                               Ref<bf16, dyn, dyn, dyn> k, Scalar<float> scale) {
  Tile<float, 128, 128> sum = 0;
  for (const auto d : range(ceil_div(q.extent(2), 64))) {
    sum = mma(load_tile<128, 64>(q[s.index(0)], {s.index(1), d}),
              transpose(load_tile<128, 64>(k[s.index(0)], {s.index(2), d})), sum);
  }
  s[0].store(cast<bf16>(sum * scale));
}};

inline Op<> attention_in_three(const Batches& o, const Batches& q, const Batches& k, const Batches& v, float scale) {
  auto scores = temporary<bf16>(o.device(), {q.extent(0), q.extent(1), k.extent(1)});
  auto weights = temporary<bf16>(o.device(), scores.shape());
  return launch(scaled_scores, partition(scores), q, k, scale)
      .then(safetile::kernels::softmax(weights, scores))
      .then(launch(batched_product, partition(o), weights, v));
}

}  // namespace safetile::bench::pipelines
