// Compiles for AMD's chips. None of this needs a GPU.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <safetile/safetile.hpp>

#include <array>
#include <string>

#include "backends/amd/toolchain.hpp"

namespace safetile::test {

inline constexpr std::array amd_targets{"gfx90a", "gfx942", "gfx950", "gfx1100"};

inline void skip_without_compiler(const std::string& target) {
  try {
    detail::amd::describe_compiler(target);
  } catch (const DeviceError& error) {
    SKIP(error.what());
  }
}

/// The kernel of the README.
template <class T, int Rows, int Columns, int Depth>
const Kernel readme_gemm{"gemm", [](Mut<T, Rows, Columns> c, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) {
  require(a.extent(1) == b.extent(0), "inner extents must agree");
  Tile<float, Rows, Columns> sum = 0;
  for (auto k : range(ceil_div(a.extent(1), Depth)))
    sum = mma(load_tile<Rows, Depth>(a, {c.index(0), k}), load_tile<Depth, Columns>(b, {k, c.index(1)}), sum);
  c.store(cast<T>(sum));
}};

}  // namespace safetile::test
