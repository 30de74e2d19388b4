// What convolutions ask of the GPU lowering: tiles with several axes of rows as the operands and results of products.
#include <safetile/kernels/detail/convolve.hpp>

#include "tests/gpu/codegen.hpp"
#include "tests/library/suite.hpp"

namespace safetile::test {
namespace {

namespace library = detail::library;

/// The rows of a [planes, 10, 12] grid that a box of [2, 4, 8] takes, from (plane, -1, 1) in steps of (1, 3, 2).
Matrix rows_of_box(const Matrix& x, std::int64_t plane) {
  return generate(64, x.columns, [&](auto row, auto column) {
    const std::int64_t i = row / 8 % 4 * 3 - 1;
    const std::int64_t j = row % 8 * 2 + 1;
    return i < 0 || j >= 12 ? 0 : x(((plane + row / 32) * 10 + i) * 12 + j, column);
  });
}

template <int Depth, class T>
Tile<T, 64, Depth> load_box(const Ref<T, dyn, dyn, dyn, dyn>& x, const Index& plane) {
  return reshape<64, Depth>(load_strided<2, 4, 8, Depth>(x, {plane, -1, 1, 0}, {1, 3, 2, 1}));
}

TEMPLATE_TEST_CASE("a box is either operand of a product, whose sums run along its channels or its rows", "", bf16,
                   std::int8_t) {
  using T = TestType;
  using Sum = detail::Accumulator<T>;
  static const Kernel kernel{"boxes",
                             [](Mut<Sum, 64, 64> by_channels, Mut<Sum, 64, 64> by_rows, Ref<T, dyn, dyn, dyn, dyn> x) {
    Tile<Sum, 64, 64> along = 0;
    Tile<Sum, 64, 64> across = 0;
    for (const auto plane : range(x.extent(0) - 2)) {
      const auto left = load_box<64>(x, plane);
      const auto right = load_box<64>(x, plane + 1);
      along = mma(left, transpose(right), along);
      across = mma(transpose(left), right, across);
    }
    by_channels.store(along);
    by_rows.store(across);
  }};
  ON_EACH_DEVICE(device);
  const Layout layout = GENERATE(Layout::aligned, Layout::unaligned);
  const Matrix x = random_matrix(4 * 10 * 12, 64, 1, 1);
  Placed<Sum> by_channels(device, 64, 64);
  Placed<Sum> by_rows(device, 64, 64);
  launch(kernel, partition(by_channels.view()), partition(by_rows.view()),
         Placed<T>(device, x, layout).view().reshape({4, 10, 12, 64}))
      .sync();
  const std::array boxes{rows_of_box(x, 0), rows_of_box(x, 1), rows_of_box(x, 2)};
  const auto along = [&](int i) { return product(boxes[i], transposed(boxes[i + 1])); };
  const auto across = [&](int i) { return product(transposed(boxes[i]), boxes[i + 1]); };
  CHECK_HOLDS(by_channels, zip(along(0), along(1), std::plus{}));
  CHECK_HOLDS(by_rows, zip(across(0), across(1), std::plus{}));
}

TEST_CASE("on Hopper, the copy engine moves all of a strided convolution's boxes, and nothing spills") {
  using Body = library::Convolve<library::ByTaps, 8, 4, 4, 128, 64, library::Unchanged, bf16, bf16>;
  const library::FilterGeometry geometry{{{{}, {2, 1, 1, 0}, {2, 1, 0, 1}}}, 3, 3};
  const CompiledKernel compiled = compile_cleanly(library::convolution_kernel<Body>(geometry), "sm_90a");
  CHECK(uses(compiled, "wgmma.mma_async"));
  CHECK(uses(compiled, "cp.async.bulk.tensor.5d.shared", "multicast"));
  CHECK(uses(compiled, "cp.async.bulk.tensor.5d.global"));
  CHECK_FALSE(uses(compiled, "ld.global"));
  CHECK_FALSE(uses(compiled, "st.global"));
}

TEST_CASE("the gathers of packed taps and of bundled groups need no checks") {
  using Body = library::Convolve<library::Packed, 1, 8, 16, 64, 32, library::Unchanged, bf16, bf16>;
  const library::FilterGeometry geometry{{{{}, {2, 3, 1, 0}, {2, 3, 0, 1}}}, 7, 7, 3};
  CHECK(uses(compile_cleanly(library::convolution_kernel<Body>(geometry), "sm_90a"), "mma.sync"));

  using Bundles = library::Convolve<library::Bundled, 1, 8, 16, 32, 32, library::Unchanged, bf16, bf16>;
  const library::FilterGeometry grouped{geometry.sweeps, 3, 3, 4, 4};
  const auto& bundled = library::convolution_kernel<Bundles>(grouped);
  CHECK(uses(compile_cleanly(bundled, "sm_90a", {.schedule = Schedule::multistage}), "cp.async.cg"));
}

}  // namespace
}  // namespace safetile::test
