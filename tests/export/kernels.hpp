// The kernels in version_1.kernels, which was exported for x86-64, sm_90a and gfx942.
#pragma once

#include <safetile/export.hpp>
#include <safetile/safetile.hpp>

namespace safetile::testing {

using Matrix = Ref<bf16, dyn, dyn>;
using ProductTile = Mut<float, 128, 64>;

inline const Kernel scaled{"scaled", [](Mut<float, 256> z, Ref<float, dyn> x, Scalar<float> factor, Index last) {
  require(factor > 0, "the factor must be positive");
  z.store(factor * x.load_like(z) + x.at(last));
}};

inline const Kernel product{"product", [](ProductTile c, const Matrix& a, const Matrix& b) {
  require(a.extent(1) == b.extent(0), "inner extents must agree");
  Tile<float, 128, 64> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), 64)))
    sum = mma(load_tile<128, 64>(a, {c.index(0), k}), load_tile<64, 64>(b, {k, c.index(1)}), sum);
  c.store(sum);
}};

inline auto load_scaled(const KernelFile& file) {
  return file.kernel<Mut<float, 256>, Ref<float, dyn>, Scalar<float>, Index>("scaled");
}

inline auto load_product(const KernelFile& file) { return file.kernel<ProductTile, Matrix, Matrix>("product"); }

}  // namespace safetile::testing
