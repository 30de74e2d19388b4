// Mistakes that a port might have, made in CUDA so that nothing need be compiled.
#include <catch2/catch_test_macros.hpp>

#include "tests/port_verify/sources.hpp"

using namespace port_verify;

TEST_CASE("a mistake at the ragged edge, in one element or in a rare branch is caught") {
  const Source source(R"(
    template <int Mistake> __device__ void body(float* y, const float* x, const float* bias, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= (Mistake == 1 ? n / 32 * 32 : Mistake == 2 ? (n + 31) / 32 * 32 : n)) return;
      float v = 2 * x[min(i, n - 1)];
      if (Mistake == 3 && i == 40) v *= 1.001f;
      if (bias) v += bias[min(i, n - 1)]; else v += Mistake == 4 ? 2 : 1;
      y[i] = v;
    }
    #define KERNEL(name, mistake) \
      __global__ void name(float* y, const float* x, const float* bias, int n) { body<mistake>(y, x, bias, n); }
    KERNEL(right, 0) KERNEL(too_little, 1) KERNEL(too_much, 2) KERNEL(one_element, 3) KERNEL(without_bias, 4))");
  const Verdict right = source.compare("right", "right");
  check(right, Outcome::verified);
  CHECK(right.ragged);
  CHECK(right.runs.size() >= 6);
  CHECK(right.runs == source.compare("right", "right").runs);
  check(source.compare("right", "too_little"), Outcome::wrong);
  check(source.compare("right", "too_much"), Outcome::wrong, "the original leaves it at");
  check(source.compare("right", "one_element"), Outcome::wrong, "y[40] is");
  check(source.compare("right", "without_bias"), Outcome::wrong, "bias=null");
}

TEST_CASE("a sum may be taken in another order, but may not lose a term") {
  const Source source(R"(
    __global__ void in_turn(float* sum, const float* x, int n) {
      float s = 0;
      for (int i = 0; i < n && threadIdx.x == 0; ++i) s += x[i] * x[i + 1];
      if (threadIdx.x == 0) *sum = s;
    }
    template <int Lost> __device__ void by_lanes(float* sum, const float* x, int n) {
      float s = 0;
      for (int i = threadIdx.x; i < n; i += 32) s = i == Lost ? s : fmaf(x[i], x[i + 1], s);
      for (int step = 16; step > 0; step /= 2) s += __shfl_xor_sync(~0u, s, step);
      if (threadIdx.x == 0) *sum = s;
    }
    __global__ void tree(float* sum, const float* x, int n) { by_lanes<-1>(sum, x, n); }
    __global__ void lossy(float* sum, const float* x, int n) { by_lanes<2999>(sum, x, n); })");
  VerifyOptions options = briefly();
  options.add_size("n=3000,4097");
  check(source.compare("in_turn", "tree", {32, 1, 1}, options), Outcome::verified);
  check(source.compare("tree", "in_turn", {32, 1, 1}, options), Outcome::verified);
  check(source.compare("in_turn", "lossy", {32, 1, 1}, options), Outcome::wrong, "sum[0]");
}

TEST_CASE("rounding may tip a conversion or a narrow float, and no more") {
  const Source source(R"(
    #include <cuda_bf16.h>
    #define KERNEL(name, value) \
      __global__ void name(int* level, __nv_bfloat16* y, const float* x) { \
        const int i = blockIdx.x * blockDim.x + threadIdx.x; \
        const float v = value; \
        level[i] = v * 3000; \
        y[i] = v; \
      }
    KERNEL(divides, x[i] / 7 + 0.3f) KERNEL(multiplies, fmaf(x[i], 1.0f / 7, 0.3f)) KERNEL(is_off, x[i] / 7 + 0.301f))");
  VerifyOptions options = briefly();
  options.add_grid("200");
  check(source.compare("divides", "multiplies", {32, 1, 1}, options), Outcome::verified);
  check(source.compare("divides", "is_off", {32, 1, 1}, options), Outcome::wrong, "level[");
}

TEST_CASE("what atomics put in order of arrival may be in any order") {
  const Source source(R"(
    template <bool Mirrored, int Added> __device__ void compact(int* kept, unsigned* count, const int* x, int n) {
      const int i = blockIdx.x * 32 + (Mirrored ? threadIdx.x ^ 5 : threadIdx.x);
      if (i < n && x[i] % 2 != 0) kept[atomicAdd(count, 1u)] = x[i] + Added;
    }
    #define KERNEL(name, ...) \
      __global__ void name(int* kept, unsigned* count, const int* x, int n) { compact<__VA_ARGS__>(kept, count, x, n); }
    KERNEL(forwards, false, 0) KERNEL(mirrored, true, 0) KERNEL(changed, true, 2))");
  check(source.compare("forwards", "mirrored", {32, 1, 1}, briefly()), Outcome::verified);
  check(source.compare("forwards", "changed", {32, 1, 1}, briefly()), Outcome::wrong, "kept");
}

TEST_CASE("inputs are found that meet preconditions which the kernel does not state") {
  const Source source(R"(
    template <int Advance> __device__ void product(float* c, const float* a, const float* b, int columns, int depth) {
      __shared__ float left[8][8], right[8][8];
      const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 8 + y, column = blockIdx.x * 8 + x;
      assert(depth % 8 == 0 && columns == 8 * gridDim.x);
      float sum = 0;
      for (int k = 0; k < depth; k += 8) {
        left[y][x] = a[row * depth + k * Advance + x];
        right[y][x] = b[(k + y) * columns + column];
        __syncthreads();
        for (int i = 0; i < 8; ++i) sum += left[y][i] * right[i][x];
        __syncthreads();
      }
      c[row * columns + column] = sum;
    }
    __global__ void tiled(float* c, const float* a, const float* b, int n, int k) { product<1>(c, a, b, n, k); }
    __global__ void stuck(float* c, const float* a, const float* b, int n, int k) { product<0>(c, a, b, n, k); }
    __global__ void naive(float* c, const float* a, const float* b, int n, int k) {
      const int row = blockIdx.y * 8 + threadIdx.y, column = blockIdx.x * 8 + threadIdx.x;
      float sum = 0;
      for (int i = k - 1; i >= 0; --i) sum += a[row * k + i] * b[i * n + column];
      c[row * n + column] = sum;
    }
    __global__ void scatter(float* y, const float* x, const int* to) { y[to[threadIdx.x]] = x[threadIdx.x]; }
    __global__ void copy(float* y, const float* x, const int* to) { y[threadIdx.x] = x[threadIdx.x] + 0 * to[0]; })");
  check(source.compare("tiled", "naive", {8, 8, 1}), Outcome::verified);
  check(source.compare("tiled", "stuck", {8, 8, 1}), Outcome::wrong);
  check(source.compare("scatter", "scatter"), Outcome::verified);
  check(source.compare("scatter", "copy"), Outcome::wrong);
  check(source.compare("tiled", "copy"), Outcome::unverified, "same parameters");
}

TEST_CASE("malformed sizes, ranges and grids are rejected") {
  VerifyOptions options;
  for (const char* text : {"", "n", "=3", "n=", "n=1,", "n=1x", "n=inf"}) {
    CHECK_THROWS_AS(options.add_size(text), std::invalid_argument);
  }
  for (const char* text : {"i=1", "i=2:1", "i=1:2:3"}) CHECK_THROWS_AS(options.add_range(text), std::invalid_argument);
  for (const char* text : {"0", "1.5", "1,70000", "1,1,1,1"})
    CHECK_THROWS_AS(options.add_grid(text), std::invalid_argument);
  options.add_range("p.x=-1.5:2");
  options.add_grid("4,2");
  CHECK(options.ranges.at("p.x").low == -1.5);
  CHECK(options.grids == std::vector{Dim3{4, 2, 1}});
}
