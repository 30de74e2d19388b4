// Small kernels as a user would write them, with tiles that do not match each other.
#pragma once

#include <safetile/safetile.hpp>

#include <limits>

namespace safetile::test {

inline constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

template <class T = float>
using OperandRef = Ref<T, dyn, dyn>;

template <class T = float, int Height = 8, int Width = 32>
const Kernel scale{"scale", [](Mut<T, Height, Width> y, OperandRef<T> x, Scalar<float> a) {
  y.store(cast<T>(cast<float>(x.load_like(y)) * a));
}};
template <class T = float>
const Kernel add{"add",
                 [](Mut<T, 4, 64> y, OperandRef<T> a, OperandRef<T> b) { y.store(a.load_like(y) + b.load_like(y)); }};
inline const Kernel bump{"bump", [](Mut<float, 16, 16> y) { y.store(y.load() + 0.3F); }};
inline const Kernel accumulate{"accumulate",
                               [](Mut<float, 2, 48> y, OperandRef<> x) { y.store(y.load() + x.load_like(y)); }};

inline const Kernel blur{"blur", [](Mut<float, 8, 32> y, OperandRef<> x) {
  const auto at = [&](int down, int right) {
    return load_at<8, 32>(x, {y.origin(0) + down, y.origin(1) + right}, pad(1));
  };
  y.store((at(0, 0) + at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) * 0.25F);
}};

inline const Kernel row_sum{"row_sum", [](Mut<float, 4, 1> y, OperandRef<> x) {
  Tile<float, 4, 32> sums = 0;
  for (const auto k : range(ceil_div(x.extent(1), 32))) sums += load_tile<4, 32>(x, {y.index(0), k});
  y.store(reduce_sum<1>(sums));
}};

/// Of rows of up to `Width` elements.
template <class T = float, int Width = 128>
const Kernel softmax{"softmax", [](Mut<T, 2, dyn> y, OperandRef<T> x) {
  const auto values = cast<float>(load_tile<2, Width>(x, {y.index(0), 0}, pad(minus_infinity)));
  const auto powers = exp(values - reduce_max<1>(values));
  store_tile(y, {0, 0}, cast<T>(powers / reduce_sum<1>(powers)));
}};

inline const Kernel running_sum{"running_sum", [](Mut<float, 2, dyn> y, OperandRef<> x) {
  store_tile(y, {0, 0}, scan_sum<1>(load_tile<2, 128>(x, {y.index(0), 0})));
}};

template <class T = float, int Size = 32>
const Kernel matmul{"matmul", [](Mut<T, Size, Size> c, OperandRef<T> a, OperandRef<T> b) {
  require(a.extent(1) == b.extent(0), "inner extents must agree");
  Tile<float, Size, Size> sum = 0;
  for (const auto k : range(ceil_div(a.extent(1), 32)))
    sum = mma(load_tile<Size, 32>(a, {c.index(0), k}), load_tile<32, Size>(b, {k, c.index(1)}), sum);
  c.store(cast<T>(sum));
}};

}  // namespace safetile::test
