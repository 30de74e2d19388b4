#include "translate/model/excerpt.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/port_model/kernels.hpp"
#include "translate/model/headers.hpp"

namespace {

using namespace safetile::detail::port;
using namespace safetile::detail::port::model;
using namespace safetile::test;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("a kernel is sent with what it needs and nothing else, and parses so") {
  const std::string source = R"(
    #include <cooperative_groups.h>
    #include <cstdint>
    namespace cg = cooperative_groups;
    #define SECRET_MACRO 1
    #define WIDTH 4
    #define TWICE(a) ((a) * WIDTH / 2)
    const char* secret_text = "secret";
    int i = SECRET_MACRO;
    struct SecretType {};
    typedef struct { float low, high; } Range;
    enum Mode { plain, doubled };
    __constant__ float unused_before, weights[WIDTH];
    namespace maths {
    struct Box {
      float value;
      __device__ float get() const;
    };
    __device__ float Box::get() const { return TWICE(value); }
    __device__ Box operator+(Box a, Box b) { return {a.value + b.value}; }
    __device__ Box operator-(Box secret, Box) { return secret; }
    template <class T> __device__ T clamp(T value, Range range);
    template <class T> __device__ T clamp(T value, Range range) { return fminf(range.high, value); }
    }
    using namespace maths;
    #undef WIDTH
    #define WIDTH 2
    template <Mode mode>
    __global__ void scale(Range range, float* x) {
      uint32_t i = cg::this_thread_block().thread_rank();  // Its own comment.
      x[i] = clamp((Box{x[i]} + Box{weights[WIDTH]}).get(), range) * (mode == doubled ? 2 : 1);
    }
    int main() { return secret_text[0]; })";
  const ParsedFile file = parsed(source, {"scale<doubled>"});
  REQUIRE_FALSE(file.kernels.at(0).refusal);
  const std::string code = excerpt_of(file, file.kernels[0]).code;
  CAPTURE(code);
  CHECK_THAT(code, !ContainsSubstring("secret", Catch::CaseSensitive::No) && !ContainsSubstring("main"));
  CHECK_THAT(code, ContainsSubstring("#define WIDTH 4") && ContainsSubstring("#undef WIDTH\n#define WIDTH 2") &&
                       ContainsSubstring("Box::get") && ContainsSubstring("Its own comment."));

  const ParsedFile alone = parsed(includes_for(code, Dialect::cuda) + code, {"scale<doubled>"});
  REQUIRE_FALSE(alone.kernels.at(0).refusal);
  CHECK(signature_of(alone.kernels[0]) == signature_of(file.kernels[0]));
}

TEST_CASE("a macro from the command line is sent") {
  const std::string name = "/nowhere/kernels.cu";
  const ParsedFile file =
      parse({.file = name, .overlays = {{name, triangle("STEP")}}, .definitions = {"STEP=3", "OTHER"}});
  CHECK_THAT(excerpt_of(file, file.kernels.at(0)).code,
             ContainsSubstring("#define STEP 3") && !ContainsSubstring("OTHER"));
}

TEST_CASE("a signature sees through aliases, and into structs") {
  const ParsedFile file = parsed(R"(
    using Real = float;
    struct A { int n; float* x; A* next; };
    struct B { float* x; int n; A* next; };
    __global__ void first(float* x, A a) {}
    __global__ void same(Real* __restrict__ x, const A a) {}
    __global__ void reordered(float* x, B a) {}
    __global__ void renamed(float* y, A a) {})");
  const auto signature = [&](int index) { return signature_of(file.kernels.at(index)); };
  CHECK(signature(1) == signature(0));
  CHECK(signature(2) != signature(0));
  CHECK(signature(3) != signature(0));
}

}  // namespace
