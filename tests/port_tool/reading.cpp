// Files as projects have them.
#include <nlohmann/json.hpp>

#include "project.hpp"

using namespace port_tool;

TEST_CASE("an error counts only against the kernels that use what has it") {
  const auto parsed = parse_text(R"(#include "absent.h"
    typedef absent_t real;
    struct Broken { absent_t x; float y; };
    struct Fine { float y; void print() { absent_call(); } };
    __constant__ Broken table;
    __device__ float helper(float x) { return x * ABSENT; }
    template <class T> __global__ void generic(T* a) { a[0] = a[1] % 2; }
    template __global__ void generic(float*);
    template __global__ void generic(int*);
    __global__ void good(Fine* a, float table) { a[threadIdx.x].y = table; }
    __global__ void through_call(float* a) { a[0] = helper(1); }
    __global__ void through_alias(float* a) { real x = 0.5; a[0] = x; }
    __global__ void through_struct(Broken* a) { a[0].y = 1; }
    __global__ void through_variable(float* a) { a[0] = 1; a[1] = table.y; }
    __global__ void through_size(float* a) { a[0] = sizeof(Broken); }
    __global__ void misspelt(float* values) { valuse[0] = 1; }
    __global__ void ABSENT_BOUNDS(128) bad_head(float* a) { a[0] = 1; }
    #define STORE(value) a[0] = value
    #define DEFINE(name, body) __global__ void name(float* a) { body; }
    DEFINE(good_in_macro, STORE(1)) DEFINE(bad_in_macro, for (auto x : absent) STORE(x)) DEFINE(after_it, STORE(2))
    template <int N> __global__ void bad_pattern(float* a) { auto p = absent::make(); p.wait(); a[0] = N + ABSENT; }
    template <int N> __global__ void bad_and_unused(absent_t* a) { a[0] = N; }
    int main() { bad_pattern<1><<<1, 1>>>(nullptr); absent_call(); })");
  CHECK_THAT(fault_of(parsed, "bad_pattern_1"), ContainsSubstring("'absent'"));
  CHECK_THAT(fault_of(parsed, "bad_and_unused"), ContainsSubstring("'absent_t'"));
  CHECK(fault_of(parsed, "good_in_macro").empty());
  CHECK(fault_of(parsed, "after_it").empty());
  CHECK_THAT(fault_of(parsed, "bad_in_macro"), ContainsSubstring("'absent'"));
  CHECK(fault_of(parsed, "good").empty());
  CHECK(fault_of(parsed, "generic_int").empty());
  CHECK_THAT(fault_of(parsed, "generic_float"), ContainsSubstring("7: ") && ContainsSubstring("invalid operands"));
  CHECK_THAT(fault_of(parsed, "through_call"),
             ContainsSubstring("6: ") && ContainsSubstring("'ABSENT'") && ContainsSubstring("absent.h"));
  for (const char* name : {"through_alias", "through_struct", "through_variable", "through_size"}) {
    CAPTURE(name);
    CHECK_THAT(fault_of(parsed, name), ContainsSubstring("'absent_t'"));
  }
  CHECK_THAT(fault_of(parsed, "misspelt"), ContainsSubstring("'valuse'"));
  CHECK_THAT(fault_of(parsed, "bad_head"), ContainsSubstring("17: "));
  REQUIRE(parsed.skipped_includes.size() == 1);
  CHECK(parsed.skipped_includes[0].name == "absent.h");
  CHECK(parsed.skipped_includes[0].place.line == 1);
}

TEST_CASE("the flags -D and -I work, and an inactive include is harmless") {
  const Project project;
  project.add("my headers/sizes.h", "#pragma once\nconstexpr int threads = WARPS * 32;");
  const auto file = project.add("k.cu", R"(
    #ifdef _WIN32
    #include <windows.h>
    #endif
    #include <sizes.h>
    #include "my headers/../my headers/sizes.h"
    #if defined(ENABLED) && __CUDA_ARCH__ == 800
    __global__ void k(float* a) { a[threadIdx.x] = threads; }
    void host() { k<<<1, threads>>>(nullptr); }
    #endif)");
  const auto parsed =
      parse({.file = file, .include_folders = {project.path("my headers")}, .definitions = {"WARPS=3", "ENABLED"}});
  CHECK(fault_of(parsed, "k").empty());
  CHECK(parsed.kernels[0].block == Dim3{96, 1, 1});
  CHECK(parsed.skipped_includes.empty());
}

TEST_CASE("a header that is not self-contained ports through the file that includes it") {
  const Project project;
  const auto header = project.add("src/kernels/scale.cuh", "__global__ void scale(real* a) { a[threadIdx.x] *= 2; }");
  const auto includer = project.add("src/main.cu", R"(
    using real = float;
    #include "kernels/scale.cuh"
    __global__ void other() {}
    void host() { scale<<<1, 80>>>(nullptr); })");
  const auto nearby = parse({.file = header});
  CHECK(names_in(nearby) == Names{"scale"});
  CHECK(fault_of(nearby, "scale").empty());
  CHECK_THAT(nearby.notes.at(0), ContainsSubstring("read through " + includer));

  const auto through = parse({.file = includer});
  CHECK(names_in(through) == Names{"scale", "other"});
  CHECK(fault_of(through, "scale").empty());
  CHECK(through.kernels[0].place.file == header);

  const auto far = project.add("apps/demo/main.cu", project.read("src/main.cu"));
  std::filesystem::remove(includer);
  CHECK_THAT(fault_of(parse({.file = header}), "scale"), ContainsSubstring("port the file that includes it"));
  const nlohmann::json entry{{"directory", project.path("src")}, {"file", far}, {"arguments", {"nvcc", "-I.", far}}};
  project.add("build/compile_commands.json", nlohmann::json::array({entry}).dump());
  const auto found = parse({.file = header});
  CHECK(found.main_file == far);
  CHECK(names_in(found) == Names{"scale"});
  CHECK(found.kernels[0].block == Dim3{80, 1, 1});
}

TEST_CASE("nvcc's flags are read from compile_commands.json, but for the toolkit's folder") {
  const Project project;
  project.add("one/a.h", "#define A 1");
  project.add("two/b.h", "#define B 2");
  project.add("with space/c.h", "#define C 3");
  project.add("system/d.h", "#define D 4");
  project.add("out/forced.h", "#define E 5");
  project.add("out/includes.rsp", "-I\"../with space\"\n-isystem=../system -I../toolkit");
  project.add("toolkit/cuda_runtime_api.h", "#define __global__ wrong");
  const auto file = project.add("k.cu", R"(
    #include <cuda_runtime_api.h>
    #include <a.h>
    #include <b.h>
    #include <c.h>
    #include <d.h>
    template <class T> concept Any = true;
    __global__ void k(Any auto* a);
    __global__ void check() {
      constexpr int list[] = {LIST};
      static_assert(A + B + C + D + E + F + G + H + LAST == 45 && sizeof(list) == 8 && sizeof(TEXT) == 4 && Any<int>);
      #ifdef GONE
      static_assert(false);
      #endif
    })");
  const nlohmann::json entry{
      {"directory", project.path("out")},
      {"file", "../k.cu"},
      {"command",
       R"(ccache /opt/bin/nvcc -forward-unknown-to-host-compiler -I ../one,../two --options-file includes.rsp )"
       R"(--pre-include forced.h -DF=6,G=7 -Xcompiler=-fPIC,-DH=8 -DGONE -UGONE -DLAST=0 '-DLIST=1\,2' )"
       R"(-DTEXT=\"a,b\" "--generate-code=arch=compute_90,code=[sm_90]" -std=c++20 -x cu -c ../k.cu -o k.o)"}};
  project.add("out/compile_commands.json", nlohmann::json::array({entry}).dump());
  const auto parsed = parse({.file = file, .definitions = {"LAST=9"}, .compile_commands = project.path("out")});
  CHECK(fault_of(parsed, "check").empty());
  CHECK(parsed.skipped_includes.empty());

  project.add("out/compile_commands.json", "[{\"file\": 3}]");
  CHECK_THROWS_WITH(parse({.file = file, .compile_commands = project.path("out")}),
                    ContainsSubstring("is not a compilation database"));
  CHECK_THROWS_WITH(parse({.file = file, .compile_commands = project.path("one")}), ContainsSubstring("there is no"));
}

TEST_CASE("HIP is read with its own names and launches") {
  const auto parsed = parse_text(R"(
    #include <hip/hip_runtime.h>
    #include <hip/hip_fp16.h>
    #include <hip/hip_bf16.h>
    __global__ void plain(__half* a, __hip_bfloat16* b) {
      HIP_DYNAMIC_SHARED(float, staged)
      staged[hipThreadIdx_x] = __shfl_down(__half2float(a[hipBlockIdx_x]), 1) + __popcll(__ballot(1));
      b[hipThreadIdx_x] = __float2bfloat16(staged[0]);
    }
    template <class T, int N> __global__ void generic(T* a) { a[threadIdx.x] = N; }
    void host(float* a, hipStream_t stream) {
      hipMalloc(&a, 4);
      hipLaunchKernelGGL(plain, dim3(1), dim3(64), 256, stream, nullptr, nullptr);
      hipLaunchKernelGGL(HIP_KERNEL_NAME(generic<float, 1>), 1, 32, 0, 0, a);
      hipLaunchKernelGGL((generic<float, 2>), 1, dim3(8, 2), 0, 0, a);
    })");
  CHECK(fault_of(parsed, "plain").empty());
  CHECK(kernel_named(parsed, "plain").block == Dim3{64, 1, 1});
  CHECK(kernel_named(parsed, "plain").shared_bytes == 256);
  CHECK(kernel_named(parsed, "generic_float_1").block == Dim3{32, 1, 1});
  CHECK(kernel_named(parsed, "generic_float_2").block == Dim3{8, 2, 1});
  CHECK_THAT(parsed.notes.at(0), ContainsSubstring("32 lanes"));
}

TEST_CASE("the prelude declares what everyday kernels use") {
  const auto parsed = parse({.file = TEST_FOLDER "/everyday.cu"});
  CHECK(parsed.skipped_includes.empty());
  CHECK(parsed.kernels.size() == 7);
  for (const auto& kernel : parsed.kernels) CHECK_THAT(fault_of(parsed, kernel.name), Catch::Matchers::Equals(""));
}
