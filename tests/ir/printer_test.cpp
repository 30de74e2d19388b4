#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ir/passes/optimize.hpp"
#include "ir/printer.hpp"
#include "tests/support/trace.hpp"

namespace safetile::detail::ir {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr int sample_line = __LINE__;
Function sample() {
  const Function traced = testing::trace([](Mut<float, 8> z, Ref<float, dyn> x, Scalar<bool> negate) {
    Tile<float, 8> sum = 0.5;
    for (auto k : range(3)) sum += load_tile<8>(x, {k}, pad(1));
    if_(negate, [&] { sum = -sum; });
    z.store(sum);
  });
  return optimize(traced, assume_dense(traced.parameters, {}));
}

TEST_CASE("the printer numbers values in order, indents regions and puts constants where they are used") {
  CHECK(print(sample(), {.locations = false}) ==
        R"(kernel test(arg0: Mut<f32, 8>, arg1: Ref<f32, dyn>, arg2: Scalar<bool>) {
  %0: i64 = extent arg0, axis 0
  %1: i64 = program_id axis 0
  %2: i64 = mul %1, 8
  %3: i64 = extent arg1, axis 0
  %4: bool = argument arg2
  %5: f32[8] = for_loop 3, 0.5:f32[8] (%6: i64, %7: f32[8]) {
    %8: i64 = mul %6, 8
    %9: f32[8] = load arg1[%8 below %3], pad 1:f32
    %10: f32[8] = add %7, %9
    yield %10
  }
  %11: f32[8] = branch %4 {
    %12: f32[8] = neg %5
    yield %12
  } else {
    yield %5
  }
  store arg0[%2 below %0], %11
}
)");
}

TEST_CASE("the printer names the user's file and line, without the folder") {
  CHECK_THAT(print(sample()), ContainsSubstring("  // printer_test.cpp:" + std::to_string(sample_line + 6) + "\n"));
}

TEST_CASE("the printer puts an annotation after each type") {
  CHECK_THAT(print(sample(), {.annotate = [](Value) { return " #note"; }}), ContainsSubstring("f32[8] #note = load"));
}

}  // namespace
}  // namespace safetile::detail::ir
