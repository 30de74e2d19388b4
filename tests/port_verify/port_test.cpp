// Ports that are written by hand, compiled and run.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "tests/port_verify/sources.hpp"
#include "translate/verify/gpu/excerpt.hpp"
#include "translate/verify/process.hpp"

using namespace port_verify;
namespace fs = std::filesystem;

namespace {

const char* const axpy_source = R"(
  __constant__ float offset;
  __global__ void axpy(int n, float a, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i] + offset;
  }
  __global__ void other(int n, float a, const float* x, double* y) { y[0] = n * a * x[0]; })";

/// `end` may use `covered`, which is how many elements the original writes.
std::string axpy_header(const std::string& end = "covered", const std::string& guard = "") {
  return R"(
    #include <safetile/ported.hpp>
    namespace ported {
    namespace st = safetile;
    inline const st::Kernel kernel{"axpy", [](st::Mut<float, 32> y, st::Ref<float, st::dyn> x, st::Scalar<float> a,
                                              st::Scalar<float> offset) {
      y.store(a * x.load_like(y) + (y.load() + offset));
    }};
    inline st::Op<> axpy(int n, float a, st::View<const float, 1> x, st::View<float, 1> y, float offset, st::Grid grid) {
      const std::int64_t covered = std::min<std::int64_t>(n, 32 * grid.x);
      )" +
         guard + R"(
      const std::int64_t end = )" +
         end + R"(;
      return st::launch(kernel, st::partition(y.slice(0, 0, end)), x.slice(0, 0, end), a, offset);
    }
    })";
}

Port axpy_port() {
  Port port;
  port.name = "axpy";
  port.block = {32, 1, 1};
  port.parameters = {{"n", Type::i32, false, false, 0},
                     {"a", Type::f32, false, false, 1},
                     {"x", Type::f32, true, false, 2},
                     {"y", Type::f32, true, true, 3},
                     {"offset", Type::f32, false, false, -1, 0, "offset", 4}};
  return port;
}

/// Is the process's temporary folder while it lasts. The precompiled header is kept in the build folder.
struct Scratch {
  Scratch() {
    fs::create_directory(path);
    setenv("TMPDIR", path.c_str(), 1);
    setenv("SAFETILE_CACHE", "on", 1);
    setenv("SAFETILE_CACHE_DIR", BUILD_FOLDER "/port-cache", 1);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    unsetenv("TMPDIR");
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / ("port-verify-" + std::to_string(getpid()));
};

Verdict verdict_on(const std::string& header, const VerifyOptions& options = {}) {
  const Scratch scratch;
  Verdict verdict = verify(Source(axpy_source)["axpy"], axpy_port(), header, options);
  CHECK(fs::is_empty(scratch.path));
  return verdict;
}

/// The output of a command, which must succeed.
std::string output_of(const std::vector<std::string>& command, const fs::path& folder) {
  const std::string failure = Child({.seconds = 300}, command, folder / "log").wait();
  std::string output = read_file(folder / "log");
  INFO(output);
  CHECK(failure.empty());
  return output;
}

bool succeeds(const std::vector<std::string>& command, const fs::path& folder) {
  return Child({.seconds = 60}, command, folder / "log").wait().empty();
}

}  // namespace

TEST_CASE("a right port is verified, on the sizes given and outside those that it declines") {
  VerifyOptions options;
  options.add_size("n=7,1000,4097");
  const Verdict verdict = verdict_on(axpy_header("covered", R"(if (n == 7) throw st::ShapeError("not 7");)"), options);
  check(verdict, Outcome::verified, "no run could use n=7");
  CHECK(verdict.ragged);
  CHECK(verdict.outside_contract > 0);
  CHECK(std::ranges::any_of(verdict.runs, [](const std::string& run) { return run.starts_with("n=4097, grid 1"); }));
}

TEST_CASE("a port that writes its last tile whole is wrong") {
  check(verdict_on(axpy_header("std::min({(covered + 31) / 32 * 32, x.size(), y.size()})")), Outcome::wrong,
        "from the port, and the original leaves it at");
}

TEST_CASE("a port that does not compile is unverified, with the compiler's words") {
  check(verdict_on(axpy_header("no_such_name")), Outcome::unverified, "no_such_name");
}

TEST_CASE("a port that drops the ragged edge is wrong") {
  needs_full_run();
  check(verdict_on(axpy_header("covered < 32 ? covered : covered / 32 * 32")), Outcome::wrong, "y[");
}

TEST_CASE("a port that fails, declines everything, hangs or eats memory is unverified") {
  needs_full_run();
  check(verdict_on(axpy_header("covered", R"(throw st::KernelError("a check failed");)")), Outcome::unverified,
        "a check failed");
  check(verdict_on(axpy_header("covered", R"(throw st::ShapeError("never");)")), Outcome::unverified, "declines all");
  check(verdict_on(axpy_header("covered", "for (volatile int i = 0; i < 2; i = 0) {}"), briefly()), Outcome::unverified,
        "ran out of time");
  VerifyOptions options;
  options.memory_limit_mib = 512;
  check(verdict_on(axpy_header("covered", "std::vector<char> all(1 << 30);"), options), Outcome::unverified,
        "bad_alloc");
}

TEST_CASE("a rewrite with other parameters is not verified against the original") {
  const Source source(axpy_source);
  check(verify_rewrite(source["axpy"], source["other"], axpy_port(), axpy_header(), {}), Outcome::unverified,
        "same parameters");
}

TEST_CASE("an excerpt has what its kernel needs, as it was written, and no more") {
  ParseOptions options;
  options.definitions = {"WIDTH=4", "UNUSED_FLAG=1"};
  options.overlays = {{"/no such folder/common.h", R"(
    #ifndef COMMON_H
    #define COMMON_H
    #include <missing.h>
    #define UNUSED_MACRO 1
    #if WIDTH > 2
    #define SCALE(x) (2 * (x))
    #endif
    typedef struct { float a, b; } Pair;
    __device__ Pair operator+(Pair p, Pair q) { return {p.a + q.a, p.b + q.b}; }
    __device__ float unused_helper() { return 0; }
    __device__ int place() { return threadIdx.x; }
    namespace newer { __device__ int place() { return missing::place(); } }
    #endif)"}};
  const Source source(R"(
    #include "common.h"
    float* pairs;
    namespace maths {
    enum { bias = 3 };
    template <class T> __global__ void add(T* pairs) {
      // Not unused_helper.
      pairs[place()] = pairs[place()] + T{SCALE(1), bias};
    }
    }
    int main() { maths::add<Pair><<<1, 32>>>(nullptr); missing_function(); })",
                      options);
  const std::string excerpt = excerpt_of(source["add_Pair"]);
  CAPTURE(excerpt);
  for (const char* part : {"#define WIDTH 4", "#define SCALE(x) (2 * (x))", "// Not unused_helper.", "operator+"}) {
    CHECK_THAT(excerpt, ContainsSubstring(part));
  }
  for (const char* part : {"UNUSED", "unused_helper()", "main", "missing", "COMMON_H", "float* pairs"}) {
    CHECK_THAT(excerpt, !ContainsSubstring(part));
  }
  const Source again(excerpt + "template __global__ void maths::add<Pair>(Pair*);");
  check(compare_sources(source["add_Pair"], again["add_Pair"], {32, 1, 1}, 0, briefly()), Outcome::verified);
}

TEST_CASE("the GPU program has a launch that fills a card, and replaces no file but its own") {
  const Scratch scratch;
  const Source source(axpy_source);
  const auto write = [&](const VerifyOptions& options) {
    return write_gpu_test(source["axpy"], axpy_port(), axpy_header(), options, scratch.path).value_or("");
  };
  write_file(scratch.path / "main.cpp", "mine");
  CHECK_THAT(write({}), ContainsSubstring("main.cpp exists"));
  CHECK(read_file(scratch.path / "main.cpp") == "mine");
  fs::remove(scratch.path / "main.cpp");

  CHECK(write({}).empty());
  const std::string program = read_file(scratch.path / "main.cpp");
  const std::string bench = program.substr(program.rfind("\"n=") + 3, 40);
  CAPTURE(bench);
  CHECK(std::stoll(bench) > 10'000'000);
  CHECK(std::stoll(bench.substr(bench.find("grid") + 4)) > 300'000);
  VerifyOptions options;
  options.add_bench_size("n=1000001");
  CHECK(write(options).empty());
  CHECK_THAT(read_file(scratch.path / "main.cpp"), ContainsSubstring("n=1000001, grid 31251"));
}

TEST_CASE("the GPU program builds, and tells a right port from a wrong one") {
  needs_full_run();
  const Scratch scratch;
  if (!succeeds({"nvcc", "--version"}, scratch.path)) SKIP("there is no nvcc");
  const Source source(axpy_source);
  for (const char* end : {"covered", "covered - 1"}) {
    REQUIRE(!write_gpu_test(source["axpy"], axpy_port(), axpy_header(end), {}, scratch.path));
    output_of({scratch.path / "build.sh"}, scratch.path);
    if (!succeeds({"nvidia-smi", "--list-gpus"}, scratch.path))
      SKIP("it builds, but there is no NVIDIA GPU to run it on");
    CHECK(succeeds({scratch.path / "test", "--bench"}, scratch.path) == (end == std::string("covered")));
  }
}
