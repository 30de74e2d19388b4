#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ir/passes/optimize.hpp"
#include "ir/printer.hpp"
#include "tests/support/trace.hpp"

namespace {

namespace st = safetile;
namespace ir = st::detail::ir;
using Catch::Matchers::ContainsSubstring;
using st::dyn;

template <class Body>
std::string optimized(Body body) {
  const ir::Function function = st::testing::trace(body);
  return ir::print(ir::optimize(function, ir::assume_dense(function.parameters, {})), {.locations = false});
}

TEST_CASE("an owned tile is bounded by the tensor's extent alone") {
  const std::string text =
      optimized([](st::Mut<float, 1024> y, st::Ref<float, dyn> x) { y.store(x.load_like(y) + y.load()); });
  CHECK_THAT(text, ContainsSubstring("%0: i64 = extent arg0, axis 0"));
  CHECK_THAT(text, ContainsSubstring("store arg0[%2 below %0]"));
}

TEST_CASE("a loop carries only what it assigns") {
  const std::string text = optimized([](st::Mut<float, 8> z, st::Ref<float, dyn> x, st::Scalar<float> scale) {
    st::Tile<float, 8> sum = 0;
    for (auto k : st::range(3)) sum += st::load_tile<8>(x, {k}) * scale;
    z.store(sum);
  });
  CHECK_THAT(text, ContainsSubstring("= for_loop 3, 0:f32[8] ("));
}

TEST_CASE("an index that is proved inside needs no check") {
  CHECK_THAT(
      optimized([](st::Mut<float, 64> z, st::Ref<float, 64> x) { z.store(st::gather(x, {63 - st::iota<64>()})); }),
      !ContainsSubstring("check"));
  CHECK_THAT(
      optimized([](st::Mut<float, 64> z, st::Ref<float, 64> x) { z.store(st::gather(x, {64 - st::iota<64>()})); }),
      ContainsSubstring("check"));
}

}  // namespace
