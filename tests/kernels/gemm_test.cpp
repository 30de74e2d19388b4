// The matrix product, over every schedule, layout and raggedness.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

struct Problem {
  int m;
  int n;
  int k;
  Layout a = Layout::aligned;
  Layout b = Layout::aligned;
  Layout c = Layout::aligned;
};

template <class T, int BM, int BN, int BK>
void check_gemm(const Device& device, const Problem& problem, const Options& options = {}) {
  CAPTURE(BM, BN, BK, problem.m, problem.n, problem.k, problem.a, problem.b, problem.c);
  CAPTURE(options.schedule, options.stages, options.warps, options.cluster);
  const Matrix a = random_matrix(problem.m, problem.k, 1);
  const Matrix b = random_matrix(problem.k, problem.n, 2);
  Placed<T> c(device, problem.m, problem.n, problem.c);
  launch(gemm<T, BM, BN, BK>, partition(c.view()), Placed<T>(device, a, problem.a).view(),
         Placed<T>(device, b, problem.b).view())
      .with(options)
      .sync();
  CHECK_HOLDS(c, product(a, b));
}

constexpr Options multistage{.schedule = Schedule::multistage};

TEMPLATE_TEST_CASE("the first program's gemm is right, with B either way round", "[sanitize]", bf16, f16) {
  ON_EACH_DEVICE(device);
  check_gemm<TestType, 128, 256, 64>(device, {256, 512, 320});
  check_gemm<TestType, 128, 256, 64>(device, {200, 264, 136, Layout::aligned, Layout::transposed});
}

TEST_CASE("the multistage schedule can be forced", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16, 128, 256, 64>(device, {200, 264, 328}, multistage);
  check_gemm<f16, 128, 128, 32>(device, {200, 136, 168, Layout::aligned, Layout::transposed}, multistage);
}

TEST_CASE("each operand and the result may be transposed") {
  ON_EACH_DEVICE(device);
  for (const Layout a : {Layout::aligned, Layout::transposed}) {
    for (const Layout b : {Layout::aligned, Layout::transposed}) {
      check_gemm<bf16, 128, 128, 64>(device, {136, 144, 136, a, b});
    }
  }
  check_gemm<bf16, 128, 128, 64>(device, {136, 144, 136, Layout::aligned, Layout::aligned, Layout::transposed});
}

TEST_CASE("rows that end anywhere are neither read nor written past their end", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16, 128, 128, 64>(device, {3, 5, 33});
  check_gemm<bf16, 128, 128, 64>(device, {130, 234, 511});
  check_gemm<bf16, 128, 128, 64>(device, {131, 77, 67, Layout::transposed, Layout::transposed});
  check_gemm<bf16, 128, 128, 64>(device, {1, 1, 1});
}

TEST_CASE("operands that no wide copy can reach take a slower path") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16, 128, 256, 64>(device, {200, 300, 33, Layout::dense, Layout::dense, Layout::dense});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 511, Layout::dense});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 104, Layout::aligned, Layout::unaligned});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 104, Layout::aligned, Layout::aligned, Layout::unaligned});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 104, Layout::strided, Layout::strided, Layout::strided});
}

TEST_CASE("an empty K gives zeros, and an empty M nothing") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16, 128, 128, 64>(device, {130, 136, 0});
  check_gemm<bf16, 128, 128, 64>(device, {0, 136, 64});
}

TEST_CASE("a pipeline of 1 to 4 stages is right for 1 to 5 trips") {
  ON_EACH_DEVICE(device);
  for (int stages = 1; stages <= 4; ++stages) {
    for (int trips = 1; trips <= 5; ++trips) {
      check_gemm<bf16, 64, 64, 32>(device, {192, 128, 32 * trips}, {.stages = stages});
    }
  }
}

TEST_CASE("grids may be odd or even, and give a resident block many tiles") {
  ON_EACH_DEVICE(device);
  for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 2}, {2, 1}, {3, 3}, {3, 4}, {4, 3}, {18, 2}}) {
    check_gemm<f16, 128, 64, 32>(device, {128 * rows - 5, 64 * columns, 96}, {.stages = 2});
  }
  // More tiles than a GPU holds blocks.
  if (is_cuda(device)) check_gemm<f16, 128, 64, 32>(device, {128 * 30, 64 * 37, 96}, {.stages = 2});
}

TEST_CASE("the numbers of warps and of blocks in a cluster can be chosen") {
  ON_EACH_DEVICE(device);
  check_gemm<bf16, 128, 128, 64>(device, {256, 256, 136}, {.cluster = 1});
  check_gemm<bf16, 128, 128, 64>(device, {256, 256, 136}, {.cluster = 2});
  check_gemm<bf16, 128, 128, 64>(device, {136, 136, 136}, {.warps = 4});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 104}, {.warps = 1});
  check_gemm<bf16, 64, 64, 32>(device, {70, 72, 104}, {.warps = 8});
}

TEST_CASE("tiles may be small, wide, deep or odd") {
  ON_EACH_DEVICE(device);
  for (const Layout b : {Layout::aligned, Layout::transposed}) {
    check_gemm<bf16, 16, 16, 16>(device, {24, 40, 56, Layout::aligned, b});
    check_gemm<bf16, 64, 32, 16>(device, {72, 40, 56, Layout::aligned, b});
    check_gemm<bf16, 256, 128, 64>(device, {264, 136, 136, Layout::aligned, b});
    check_gemm<bf16, 64, 64, 128>(device, {72, 72, 264, Layout::aligned, b});
    check_gemm<bf16, 192, 96, 48>(device, {200, 104, 104, Layout::aligned, b});
    check_gemm<bf16, 48, 100, 24>(device, {56, 208, 56, Layout::aligned, b});
    check_gemm<bf16, 3, 5, 7>(device, {8, 16, 16, Layout::aligned, b});
  }
}

TEST_CASE("an f32 product is right in every layout", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gemm<float, 64, 64, 16>(device, {100, 72, 52});
  check_gemm<float, 64, 64, 16>(device, {70, 67, 33, Layout::transposed, Layout::transposed});
  check_gemm<float, 48, 3, 5>(device, {50, 7, 11, Layout::unaligned});
}

TEST_CASE("an f32 product keeps all of its bits") {
  ON_EACH_DEVICE(device);
  const Matrix a = filled(64, 64, 1 + 0x1p-12);
  const Matrix identity = generate(64, 64, [](auto row, auto column) { return row == column; });
  Placed<float> c(device, 64, 64);
  launch(gemm<float, 64, 64, 16>, partition(c.view()), Placed<float>(device, a).view(),
         Placed<float>(device, identity).view())
      .sync();
  CHECK_HOLDS(c, a);
}

TEST_CASE("operands whose inner extents differ are refused") {
  ON_EACH_DEVICE(device);
  auto c = zeros<bf16>(device, {8, 8});
  CHECK_THROWS_MATCHES(
      launch(gemm<bf16, 64, 64, 32>, partition(c), zeros<bf16>(device, {8, 16}), zeros<bf16>(device, {24, 8})).sync(),
      ShapeError, MessageMatches(ContainsSubstring("inner extents must agree")));
}

}  // namespace
}  // namespace safetile::test
