#include "tests/gpu/codegen.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a cubin names the user's file, whatever is in its path") {
  const Kernel twice{"twice", [](Mut<float, 1024> z) {
  // clang-format off
#line 70 "/a \"quoted\" fol\\der/caf\303\251/user.cpp"
    z.store(z.load() * 2);
    // clang-format on
  }};
  const CompiledKernel compiled = compile_cleanly(twice, "sm_90a");
  CHECK(uses(compiled, R"( "/a _quoted_ fol_der/caf__/user.cpp")"));
  CHECK(uses(compiled, "#line 70"));
  const std::string_view cubin(reinterpret_cast<const char*>(compiled.bytes().data()), compiled.bytes().size());
  CHECK(cubin.find("user.cpp") != std::string_view::npos);
}

}  // namespace
}  // namespace safetile::test
