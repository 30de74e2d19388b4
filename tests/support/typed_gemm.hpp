// A matrix product of any element type, whose result is left in the type of its sum.
#pragma once

#include <safetile/safetile.hpp>

#include <cstdint>
#include <type_traits>

namespace safetile::test {

template <class T>
using SumOf = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;

template <class T, int BM, int BN, int BK>
const Kernel typed_gemm{"typed_gemm", [](Mut<SumOf<T>, BM, BN> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) {
  Tile<SumOf<T>, BM, BN> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), BK))) {
    sum = mma(load_tile<BM, BK>(a, {c.index(0), k}), load_tile<BK, BN>(b, {k, c.index(1)}), sum);
  }
  c.store(sum);
}};

}  // namespace safetile::test
