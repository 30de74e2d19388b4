// Block sizes, dynamic shared memory and instantiations.
#include "project.hpp"

using namespace port_tool;

namespace {

const std::string kernel_macro = "#define KERNEL(name) __global__ void name(float* a) { a[threadIdx.x] = 1; }\n";

/// Zeros unless a launch site gave the size.
Dim3 launched(const ParsedFile& parsed, const std::string& name) {
  const auto& kernel = kernel_named(parsed, name);
  return kernel.block_origin == BlockOrigin::launch_site ? kernel.block : Dim3{};
}

}  // namespace

TEST_CASE("a block's size is read from its launch, however that is written") {
  const auto parsed = parse_text(kernel_macro + R"(
    KERNEL(literal) KERNEL(constructed) KERNEL(assigned) KERNEL(local) KERNEL(in_macro) KERNEL(spaced) KERNEL(global)
    KERNEL(braced) KERNEL(passed) KERNEL(by_api) KERNEL(reassigned) KERNEL(in_branch) KERNEL(in_lambda) KERNEL(member)
    template <int threads, int items> __global__ void k(float* a, float* b) { a[threadIdx.x] = b[items]; }
    #define LAUNCH(kernel, n) kernel<<<1, (n) * 2>>>(a)
    dim3 everywhere(4, 4, 2);
    KERNEL(pointed_at)
    void inner(float* a, int side) { passed<<<1, dim3(side, side / 2)>>>(a); }
    void outer(float* a, int side) { inner(a, side * 2); }
    struct Runner { void run(float* a, int threads = 40) { member<<<1, threads>>>(a); } };
    void host(float* a, float* b, int n) {
      literal<<<n, 96>>>(a);
      k<512, 8><<<1, 512>>>(a, b);
      const int side = 8;
      dim3 square(side, side);
      constructed<<<1, square>>>(a);
      dim3 later;
      later.x = 32;
      later.y = later.x / 8;
      assigned<<<1, later>>>(a);
      int threads = 64 * 3;
      local<<<(n + threads - 1) / threads, threads>>>(a);
      LAUNCH(in_macro, 10);
      spaced << <1, 48 >> > (a);
      global<<<1, everywhere>>>(a);
      braced<<<1, {2, 3, 4}>>>(a);
      outer(a, 4);
      cudaLaunchKernel((void*)by_api, dim3(1), dim3(7, 3), nullptr, 0, nullptr);
      square = dim3(5, 6);
      reassigned<<<1, square>>>(a);
      if (n > 0) {
        threads = 24;
        in_branch<<<1, threads>>>(a);
      }
      [&] { in_lambda<<<1, side>>>(a); }();
      Runner().run(a);
      auto* chosen = &pointed_at;
      chosen<<<1, 56>>>(a);
    })");
  CHECK(launched(parsed, "literal") == Dim3{96, 1, 1});
  CHECK(kernel_named(parsed, "literal").launch_place.line == 13);
  CHECK(launched(parsed, "k_512_8") == Dim3{512, 1, 1});
  CHECK(kernel_named(parsed, "k_512_8").spelling == "k<512, 8>");
  CHECK(launched(parsed, "constructed") == Dim3{8, 8, 1});
  CHECK(launched(parsed, "assigned") == Dim3{32, 4, 1});
  CHECK(launched(parsed, "local") == Dim3{192, 1, 1});
  CHECK(launched(parsed, "in_macro") == Dim3{20, 1, 1});
  CHECK(launched(parsed, "spaced") == Dim3{48, 1, 1});
  CHECK(launched(parsed, "global") == Dim3{4, 4, 2});
  CHECK(launched(parsed, "braced") == Dim3{2, 3, 4});
  CHECK(launched(parsed, "passed") == Dim3{8, 4, 1});
  CHECK(launched(parsed, "by_api") == Dim3{7, 3, 1});
  CHECK(launched(parsed, "reassigned") == Dim3{5, 6, 1});
  CHECK(launched(parsed, "in_branch") == Dim3{24, 1, 1});
  CHECK(launched(parsed, "in_lambda") == Dim3{8, 1, 1});
  CHECK(launched(parsed, "pointed_at") == Dim3{56, 1, 1});
  CHECK(launched(parsed, "member") == Dim3{40, 1, 1});
}

TEST_CASE("a test around a launch gives its size") {
  const auto parsed = parse_text(kernel_macro + R"(
    KERNEL(tested) KERNEL(first) KERNEL(second)
    void host(float* a, int side, int threads) {
      if (side == 8) tested<<<1, dim3(side, side)>>>(a);
      int bytes = 4 * threads;
      switch (threads) {
        case 64: bytes = 1; first<<<1, threads, bytes>>>(a); break;
        case 128: second<<<1, threads, bytes>>>(a); break;
      }
    })");
  CHECK(kernel_named(parsed, "tested").block == Dim3{8, 8, 1});
  CHECK(kernel_named(parsed, "first").block == Dim3{64, 1, 1});
  CHECK(kernel_named(parsed, "second").block == Dim3{128, 1, 1});
  CHECK(kernel_named(parsed, "second").shared_bytes == 512);
}

TEST_CASE("with no launch, a shared array suggests the size") {
  const auto parsed = parse_text(R"(
    __global__ void square(float* a) { __shared__ float s[32][33]; a[threadIdx.y] = s[0][threadIdx.x]; }
    __global__ void line(float* a) { __shared__ float s[128]; a[0] = s[threadIdx.x]; })");
  CHECK(kernel_named(parsed, "square").block == Dim3{32, 32, 1});
  CHECK(kernel_named(parsed, "line").block == Dim3{128, 1, 1});
}

TEST_CASE("a size that can change at run time is not taken for a constant") {
  const auto parsed = parse_text(kernel_macro + R"(
    KERNEL(maybe) KERNEL(lent) KERNEL(referred) KERNEL(doubled) KERNEL(lost) KERNEL(global) KERNEL(circular)
    void choose(int* threads);
    void adjust(int& threads);
    int setting = 32;
    void configure(int n) { setting = n; }
    void host(float* a, int n) {
      int t1 = 32, t2 = 32, t3 = 32, t4 = 32, t5 = t5;
      if (n > 5) t1 = 64;
      choose(&t2);
      adjust(t3);
      t4 *= 2;
      dim3 block(32);
      block.y = FROM_A_MISSING_HEADER;
      maybe<<<1, t1>>>(a); lent<<<1, t2>>>(a); referred<<<1, t3>>>(a); doubled<<<1, t4>>>(a);
      lost<<<1, block>>>(a); global<<<1, setting>>>(a); circular<<<1, t5>>>(a);
    })");
  REQUIRE(parsed.kernels.size() == 7);
  for (const auto& kernel : parsed.kernels) {
    CAPTURE(kernel.name);
    CHECK(kernel.block_origin == BlockOrigin::assumed);
    REQUIRE(kernel.notes.size() == 1);
    CHECK_THAT(kernel.notes[0], ContainsSubstring("(256, 1, 1) are assumed") && ContainsSubstring("--block"));
  }
}

TEST_CASE("a launch is found in host code that has errors") {
  const auto parsed = parse_text(kernel_macro + R"(
    KERNEL(bad_argument) KERNEL(bad_grid) KERNEL(in_bad_loop)
    template <class T, int N> __global__ void generic(T* a) { a[threadIdx.x] = N; }
    void host(Missing::Tensor tensor, Stream stream) {
      const int side = 4;
      dim3 block(side, 2 * side);
      bad_argument<<<1, block, side * sizeof(float)>>>(tensor.data<float>());
      bad_grid<<<divide_up(tensor.size(), 64), 64, 0, stream>>>(nullptr);
      for (auto part : tensor.parts()) in_bad_loop<<<1, dim3(block.y, 3)>>>(part);
      generic<float, side * 8><<<1, side * 8>>>(undeclared);
    })");
  CHECK(launched(parsed, "bad_argument") == Dim3{4, 8, 1});
  CHECK(kernel_named(parsed, "bad_argument").shared_bytes == 16);
  CHECK(launched(parsed, "bad_grid") == Dim3{64, 1, 1});
  CHECK(launched(parsed, "in_bad_loop") == Dim3{8, 3, 1});
  CHECK(launched(parsed, "generic_float_32") == Dim3{32, 1, 1});
}

TEST_CASE("with no launch, the size comes from the launch bounds or from the axes that are used") {
  const auto parsed = parse_text(R"(
    #include <cooperative_groups.h>
    __device__ int row() { return threadIdx.y; }
    __global__ void __launch_bounds__(128, 2) bounded(float* a) { a[threadIdx.x] = 1; }
    __global__ void __launch_bounds__(128) flat(float* a) { a[row() * 16 + threadIdx.x] = 1; }
    __global__ void cube(float* a) { a[threadIdx.x + threadIdx.y + threadIdx.z] = 1; }
    __global__ void ranked(float* a) { a[cooperative_groups::this_thread_block().thread_rank()] = 1; }
    __global__ void serial(float* a) { a[blockIdx.x] = 1; })");
  CHECK(kernel_named(parsed, "bounded").block == Dim3{128, 1, 1});
  CHECK(kernel_named(parsed, "bounded").block_origin == BlockOrigin::launch_bounds);
  CHECK(kernel_named(parsed, "flat").block == Dim3{16, 16, 1});
  CHECK(kernel_named(parsed, "flat").block_origin == BlockOrigin::assumed);
  CHECK(kernel_named(parsed, "cube").block == Dim3{8, 8, 4});
  CHECK(kernel_named(parsed, "ranked").block == Dim3{256, 1, 1});
  CHECK(kernel_named(parsed, "serial").block == Dim3{1, 1, 1});
}

TEST_CASE("the first of several sizes is taken, and shared memory follows the size that is chosen") {
  const auto source = kernel_macro + R"(
    KERNEL(twice) KERNEL(scaled) KERNEL(literal)
    void host(float* a, int threads) {
      twice<<<1, 64, 256>>>(a);
      twice<<<1, 32, 128>>>(a);
      const dim3 block(threads);
      const size_t bytes = 2 * threads * sizeof(double);
      scaled<<<1, block, bytes>>>(a);
      literal<<<1, 64, 64 * 4>>>(a);
    })";
  const auto parsed = parse_text(source);
  const auto& twice = kernel_named(parsed, "twice");
  CHECK(twice.block == Dim3{64, 1, 1});
  CHECK(twice.shared_bytes == 256);
  REQUIRE(twice.notes.size() == 1);
  CHECK_THAT(twice.notes[0], ContainsSubstring("test.cu:6") && ContainsSubstring("(32, 1, 1)"));

  const auto chosen = parse_text(source, {.file = {}, .block = Dim3{32, 1, 1}});
  CHECK(kernel_named(chosen, "twice").block_origin == BlockOrigin::flag);
  CHECK(kernel_named(chosen, "twice").shared_bytes == 128);
  CHECK(kernel_named(chosen, "scaled").shared_bytes == 512);
  CHECK_FALSE(kernel_named(chosen, "literal").shared_bytes);
}

TEST_CASE("a template gives its instantiations, and flags add or choose others") {
  const std::string source = R"(
    using real = double;
    namespace math {
    template <class T, int N> __global__ void fill(T* a) { a[threadIdx.x] = N; }
    template <class T, int N> void run(T* a) { fill<T, N><<<1, N * 2>>>(a); }
    }
    template <class Number> __global__ void unused(Number* a) { a[0] = 0; }
    void host(float* a) {
      using math::run;
      run<float, 1>(a); run<float, 2>(a); run<float, 3>(a); run<float, 4>(a); run<float, 5>(a);
    })";
  const auto all = parse_text(source);
  CHECK(names_in(all) == Names{"fill_float_1", "fill_float_2", "fill_float_3", "fill_float_4", "unused"});
  CHECK(launched(all, "fill_float_3") == Dim3{6, 1, 1});
  CHECK_THAT(all.notes.at(0), ContainsSubstring("--kernel 'math::fill<float, 5>'"));
  CHECK_THAT(fault_of(all, "unused"), ContainsSubstring("--instantiate 'unused<Number>'"));

  const auto chosen = parse_text(source, {.file = {},
                                          .instantiations = {"unused<int>", "unused<nonsense>"},
                                          .kernels = {"fill<real,64>", "fill_float_5", "unused", "absent"}});
  CHECK(names_in(chosen) == Names{"fill_double_64", "fill_float_5", "unused_int", "unused"});
  CHECK(launched(chosen, "fill_double_64") == Dim3{128, 1, 1});
  CHECK_THAT(fault_of(chosen, "unused"), ContainsSubstring("nonsense"));
  CHECK(chosen.unknown_kernels == Names{"absent"});
}

TEST_CASE("kernels that share a name get different ports") {
  const auto parsed = parse_text(R"(
    namespace a { __global__ void k(float*) {} }
    namespace { __global__ void k(int*) {} }
    extern "C" __global__ void st(int*) {}
    __global__ void declared_only(int*);
    template <int N> __global__ void t(int*) {}
    template <> __global__ void t<-1>(int*) {}
    template __global__ void t<1>(int*);)");
  CHECK(names_in(parsed) == Names{"k", "k_2", "st_2", "t_m1", "t_1"});
  CHECK(parsed.kernels[0].spelling == "a::k");
  CHECK(parsed.kernels[1].spelling == "k");
}
