// The kernels that are measured, and that the tests share. axpy and gemm are those of examples/first_program.cpp.
#pragma once

#include <safetile/safetile.hpp>

namespace safetile::bench::kernels {

template <class T, int Size>
const Kernel add{"add", [](Mut<T, Size> z, Ref<T, dyn> x, Ref<T, dyn> y) { z.store(x.load_like(z) + y.load_like(z)); }};

template <class T, int Size>
const Kernel axpy{"axpy", [](Mut<T, Size> y, Ref<T, dyn> x, Scalar<T> a) { y.store(a * x.load_like(y) + y.load()); }};

/// The tile of a x b that `c` owns.
template <int BK, class T, class U, int BM, int BN>
Tile<float, BM, BN> multiply(const Mut<U, BM, BN>& c, const Ref<T, dyn, dyn>& a, const Ref<T, dyn, dyn>& b) {
  require(a.extent(1) == b.extent(0), "inner extents must agree");
  Tile<float, BM, BN> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), BK))) {
    sum = mma(load_tile<BM, BK>(a, {c.index(0), k}), load_tile<BK, BN>(b, {k, c.index(1)}), sum);
  }
  return sum;
}

template <class T, int BM, int BN, int BK>
const Kernel gemm{
    "gemm", [](Mut<T, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) { c.store(cast<T>(multiply<BK>(c, a, b))); }};

template <class T, int BM, int BN, int BK>
const Kernel gemm_bias_relu{"gemm_bias_relu",
                            [](Mut<T, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b, Ref<T, dyn> bias) {
  const auto sum = multiply<BK>(c, a, b);
  c.store(cast<T>(max(sum + load_tile<BN>(bias, {c.index(1)}), 0)));
}};

}  // namespace safetile::bench::kernels
