#include "translate/model/answer.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace {

using namespace safetile::detail::port;
using namespace safetile::detail::port::model;
using Catch::Matchers::ContainsSubstring;

const std::string kernel = "__global__ void k() {}\n";

TEST_CASE("the code is the last fenced block with a kernel") {
  CHECK(code_in("```amd\n" + kernel + "```", false) == kernel);
  CHECK(code_in("Before:\n```cuda\n__global__ old\n```\nAfter:\n```\n" + kernel + "```\n```sh\nhipcc\n```", false) ==
        kernel);
  CHECK(code_in("```\n__global__ void k() {}```\nThat is all.", false) == kernel);
  CHECK(code_in("<think>\n```\n__global__ draft\n```\n</think>" + kernel, false) == kernel);
  CHECK_THROWS_WITH(code_in("I cannot help with that.", false), ContainsSubstring("no kernel"));
}

TEST_CASE("an answer that was cut off is used only if its code was finished") {
  CHECK(code_in("```\n" + kernel + "```\nThis code wor", true) == kernel);
  CHECK_THROWS_WITH(code_in("```\n" + kernel, true), ContainsSubstring("cut off"));
  CHECK_THROWS_WITH(code_in(kernel, true), ContainsSubstring("cut off"));
}

TEST_CASE("only the headers that kernels use are included") {
  CHECK_THAT(screened("#include \"hip/hip_runtime.h\"\n # include <cmath> // why\n", ""),
             ContainsSubstring("#include <hip/hip_runtime.h>\n#include <cmath>\n"));
  const char* other = GENERATE("#include \"notes.txt\"", "#include <hip/../notes.txt>", "#inc\\\nlude <notes.txt>",
                               "/* */ # /* */ include \"notes.txt\"", "int a;\r#include <notes.txt>", "#include notes");
  CHECK_THAT(screened(other, ""), !ContainsSubstring("notes"));
}

TEST_CASE("no other directive may read a file or steer the compiler") {
  const char* code =
      GENERATE("#embed \"notes.txt\"", "#import <notes.txt>", "#include_next <notes.txt>", "%:include <notes.txt>",
               "# 1 \"notes.txt\" 3", "#line 1", "#pragma clang fp contract(off)", "_Pragma(\"once\")",
               "#\xc2\xa0include <notes.txt>", "R\"(\" \")\" #/**/include <notes.txt>");
  CAPTURE(code);
  CHECK_THROWS_WITH(screened(code, ""), ContainsSubstring("not allowed"));
}

TEST_CASE("macros, unrolling and the original's conditionals stay") {
  const std::string code = "#define NAME(a) a##line #a\n#pragma unroll 4\n#ifdef FAST\n#else\n#endif\n";
  CHECK(screened(code, "#ifdef  FAST\n#endif").starts_with(code));
  CHECK_THROWS_WITH(screened(code, ""), ContainsSubstring("new conditional #ifdef FAST"));
}

TEST_CASE("only the original's comments stay") {
  CHECK_THAT(screened("int a; // the count\nint b; /* proved right */ char* c = \"//\";", "// the count"),
             ContainsSubstring("// the count") && !ContainsSubstring("proved") && ContainsSubstring("\"//\";"));
}

TEST_CASE("CUDA is not taken for HIP") {
  CHECK_NOTHROW(require_hip("#include <hip/hip_runtime.h>\n__hip_bfloat16 cuda_sum; // was cudaMalloc"));
  CHECK_THROWS_WITH(require_hip("__nv_bfloat16 a;"), ContainsSubstring("uses __nv_bfloat16"));
  CHECK_THROWS_WITH(require_hip("asm(\"trap;\");"), ContainsSubstring("assembly"));
}

}  // namespace
