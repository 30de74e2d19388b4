#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/port_model/kernels.hpp"

namespace {

using namespace safetile::detail::port;
using namespace safetile::detail::port::model;
using namespace safetile::test;
using Catch::Matchers::ContainsSubstring;

struct Triangle {
  ParsedFile file = parsed(recursive);
  Task port{file.kernels.at(0), excerpt_of(file, file.kernels.at(0)), triangle_options, {}};
  Task hip{port.kernel, port.excerpt, std::nullopt, {}};
};

TEST_CASE_METHOD(Triangle, "a right rewrite is ported, verified, and marked as a model's") {
  const ModelResult result = judge(triangle(closed_form), port, "some/model");
  CHECK(result.verdict.outcome == Outcome::verified);
  CHECK_THAT(result.touched, ContainsSubstring("some/model") && ContainsSubstring("changed or added triangle."));
  REQUIRE(result.port);
  CHECK(result.port->code.starts_with("// " + result.touched));
}

TEST_CASE_METHOD(Triangle, "a rewrite that is wrong for one value in eight is dropped") {
  CHECK_THROWS_WITH(judge(triangle("min(" + closed_form + ", 27)"), port, "m"), ContainsSubstring("results differ"));
}

TEST_CASE_METHOD(Triangle, "an answer is dropped with the reason") {
  CHECK_THROWS_WITH(judge(recursive, port, "m"), ContainsSubstring("the lifter refuses it"));
  CHECK_THROWS_WITH(judge(triangle("unknown"), port, "m"),
                    ContainsSubstring("does not parse") && ContainsSubstring("y[i] = unknown;"));
  CHECK_THROWS_WITH(judge("__global__ void other() {}", port, "m"), ContainsSubstring("no kernel triangle"));
  CHECK_THROWS_WITH(judge("__global__ void triangle(int n, const int* x, float* y) {}", port, "m"),
                    ContainsSubstring("(int n, const int * x, int * y)"));
  CHECK_THROWS_WITH(judge(triangle("getpid()", "extern \"C\" __device__ int getpid();\n"), hip, "m"),
                    ContainsSubstring("calls getpid, which it does not define"));
}

TEST_CASE_METHOD(Triangle, "an answer that would keep the compiler busy for ever meets the verifier's limits") {
  std::string macros = "#define M0 1\n";
  for (int level = 1; level <= 40; ++level) {
    const std::string lower = " M" + std::to_string(level - 1);
    macros.append("#define M").append(std::to_string(level)).append(lower).append(" +").append(lower).append("\n");
  }
  port.verify.time_limit_seconds = 1;
  CHECK_THROWS_WITH(judge(triangle("M40", macros), port, "m"), ContainsSubstring("ran out of time"));
}

TEST_CASE_METHOD(Triangle, "checked HIP holds only what the kernel uses") {
  const ModelResult result = judge("#include <cuda_runtime.h>\n" + recursive + "int main() {}", hip, "m");
  CHECK(result.source.starts_with("#include <hip/hip_runtime.h>\n"));
  CHECK_THAT(result.source, ContainsSubstring("sum_to") && !ContainsSubstring("main") && !ContainsSubstring("cuda"));
  CHECK_THAT(result.touched, ContainsSubstring("changed no definition"));
  CHECK_THROWS_WITH(judge(triangle("x[i] & 7"), hip, "m"), ContainsSubstring("results differ"));
}

TEST_CASE_METHOD(Triangle, "kernels in one HIP file keep their own helpers and macros") {
  const ModelResult first = judge(triangle("mask * (mask + 1) / 2", "#define mask (x[i] & 7)\n"), hip, "m");
  ModelResult second = judge(triangle(closed_form + " + mask", "constexpr int mask = 0;\n"), hip, "m");
  second.kernel = "again";
  const ParsedFile both = parsed(hip_file_of({first, ModelResult{}, second}, "kernels.cu"));
  REQUIRE(both.kernels.size() == 2);
  CHECK(both.kernels[0].spelling == "hip_triangle::triangle");
  CHECK_FALSE(both.kernels[0].refusal);
  CHECK_FALSE(both.kernels[1].refusal);
}

}  // namespace
