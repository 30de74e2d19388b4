// What the tracer refuses in the combiner of a reduction or scan, and in a slice.
#include "tests/language/refusal.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a combiner may not assign to a variable from outside") {
  const std::string place = place_below(3);
  const auto body = [](Mut<int, 8> z) {
    Scalar<int> calls = 0;
    z.store(scan<0>(z.load(), 0, [&](auto a, auto b) { return a + b + ++calls; }));
  };
  CHECK_THAT(refusal(body), ContainsSubstring(place + ": this combiner assigns to a variable made outside it"));
}

TEST_CASE("a combiner may not load, branch or work on tiles") {
  const auto says_why = ContainsSubstring("a combiner may only compute on scalars");
  CHECK_THAT(
      refusal([](Mut<int, 8> z) { z.store(reduce<0>(z.load(), 0, [&](auto a, auto b) { return a + z.at(b); })); }),
      says_why);
  CHECK_THAT(refusal([](Mut<int, 8> z) {
    z.store(reduce<0>(z.load(), 0, [](auto a, auto b) { return if_(a < b, [&] { return b; }, [&] { return a; }); }));
  }),
             says_why);
  CHECK_THAT(refusal([](Mut<int, 8> z) {
    const auto tile = z.load();
    z.store(reduce<0>(tile, 0, [&](auto a, auto b) { return a + reshape<>(reduce_sum<0>(tile * b)); }));
  }),
             says_why);
}

TEST_CASE("the offsets of a slice are scalars") {
  CHECK_THAT(refusal([](Mut<int, 8> z) { z.store(slice<8>(z.load(), {iota<8>()})); }),
             ContainsSubstring("to read at a tile of indices, use st::gather"));
}

}  // namespace
}  // namespace safetile::testing
