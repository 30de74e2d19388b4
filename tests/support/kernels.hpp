// The kernels that are both run on every device and inspected for every GPU.
#pragma once

#include <safetile/safetile.hpp>

#include <limits>

#include "bench/kernels.hpp"

namespace safetile::test {

using bench::kernels::axpy;
using bench::kernels::gemm;
using bench::kernels::multiply;

inline constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T, int M, int N>
const Kernel add{
    "add", [](Mut<T, M, N> z, Ref<T, dyn, dyn> x, Ref<T, dyn, dyn> y) { z.store(x.load_like(z) + y.load_like(z)); }};

template <class T, int M, int N>
const Kernel transpose_tiles{"transpose", [](Mut<T, M, N> z, Ref<T, dyn, dyn> x) {
  z.store(transpose(load_tile<N, M>(x, {z.index(1), z.index(0)})));
}};

template <class T, int M, int N>
const Kernel softmax{"softmax", [](Mut<T, M, N> z, Ref<T, dyn, dyn> x) {
  require(x.extent(1) <= N, "a row must fit one tile");
  const auto values = cast<float>(x.load_like(z, pad(-infinity)));
  const auto weights = exp(values - reduce_max<1>(values));
  z.store(cast<T>(weights / reduce_sum<1>(weights)));
}};

template <class T, int BM, int BN, int BK>
const Kernel gemm_bias_relu{"gemm_bias_relu",
                            [](Mut<T, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b, Ref<float, dyn> bias) {
  c.store(cast<T>(max(multiply<BK>(c, a, b) + load_tile<BN>(bias, {c.index(1)}), 0)));
}};

/// a x transpose(b), for `b` of [N, K].
template <class T, int BM, int BN, int BK>
const Kernel gemm_nt{"gemm_nt", [](Mut<float, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) {
  Tile<float, BM, BN> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), BK))) {
    sum = mma(load_tile<BM, BK>(a, {c.index(0), k}), transpose(load_tile<BN, BK>(b, {c.index(1), k})), sum);
  }
  c.store(sum);
}};

/// (a x up) * max(a x gate, 0): two products that share an operand.
template <class T, int BM, int BN, int BK>
const Kernel gated{"gated", [](Mut<float, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> up, Ref<T, dyn, dyn> gate) {
  Tile<float, BM, BN> ups = 0;
  Tile<float, BM, BN> gates = 0;
  for (auto k : range(ceil_div(a.extent(1), BK))) {
    const auto left = load_tile<BM, BK>(a, {c.index(0), k});
    ups = mma(left, load_tile<BK, BN>(up, {k, c.index(1)}), ups);
    gates = mma(left, load_tile<BK, BN>(gate, {k, c.index(1)}), gates);
  }
  c.store(ups * max(gates, 0));
}};

/// softmax(q x transpose(k)) x v, over BN keys at a time.
template <class T, int BM, int BN, int D>
const Kernel attention{"attention", [](Mut<T, BM, D> out, Ref<T, dyn, dyn> q, Ref<T, dyn, dyn> k, Ref<T, dyn, dyn> v) {
  const auto queries = load_tile<BM, D>(q, {out.index(0), 0});
  Tile<float, BM, 1> top = -infinity;
  Tile<float, BM, 1> total = 0;
  Tile<float, BM, D> sum = 0;
  for (auto step : range(ceil_div(k.extent(0), BN))) {
    const auto products = mma(queries, transpose(load_tile<BN, D>(k, {step, 0})), 0);
    const auto scores = where(step * BN + iota<BN>() < k.extent(0), products, -infinity);
    const auto new_top = max(top, reduce_max<1>(scores));
    const auto weights = exp(scores - new_top);
    const auto decay = exp(top - new_top);
    total = total * decay + reduce_sum<1>(weights);
    sum = mma(cast<T>(weights), load_tile<BN, D>(v, {step, 0}), sum * decay);
    top = new_top;
  }
  out.store(cast<T>(sum / total));
}};

}  // namespace safetile::test
