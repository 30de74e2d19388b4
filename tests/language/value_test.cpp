#include <cstdint>
#include <limits>
#include <optional>

#include "tests/language/refusal.hpp"

namespace safetile::testing {
namespace {

using Output = Mut<float, 8>;

TEST_CASE("a value that escapes its loop is refused, with the lines that made and used it") {
  const std::string made = place_below(4);
  const std::string used = place_below(4);
  const std::string message = refusal([](Output z, Ref<float, dyn> x) {
    std::optional<Tile<float, 8>> last;
    for (auto k : range(4)) last.emplace(load_tile<8>(x, {k}));
    z.store(*last);
  });
  CHECK_THAT(message, ContainsSubstring(used + ": a value made near " + made + " escaped its loop or branch"));
  CHECK_THAT(message, ContainsSubstring("declare the tile before it, and assign inside"));
}

TEST_CASE("a value that escapes one arm of a branch into the other is refused") {
  const std::string message = refusal([](Output z) {
    std::optional<Tile<float, 8>> seen;
    if_(z.index(0) == 0, [&] { seen.emplace(z.load()); }, [&] { z.store(*seen); });
  });
  CHECK_THAT(message, ContainsSubstring("escaped its loop or branch"));
}

TEST_CASE("a value that escapes its kernel is refused in another kernel, and outside any") {
  static std::optional<Tile<float, 8>> kept;
  trace([](Output z) { kept.emplace(z.load()); });
  const std::string used = place_below(1);
  const std::string message = refusal([](Output z) { z.store(*kept); });
  CHECK_THAT(message, ContainsSubstring(used + ": this value escaped from another kernel; compute it again"));
  CHECK_THROWS_WITH(*kept + 1, ContainsSubstring("a tile was used outside a kernel"));
}

TEST_CASE("a tile outside a kernel is refused, with its line") {
  const std::string used = place_below(1);
  const auto make = [] { return Scalar<float>(1); };
  CHECK_THROWS_AS(make(), CompileError);
  CHECK_THROWS_WITH(make(),
                    "at " + used + ": a tile was used outside a kernel; tiles exist only while its lambda runs");
}

template <class T, auto Number>
std::string refusal_of_number() {
  return refusal([](Mut<T, 8> z) { z.store(Number); });
}

TEST_CASE("a number that does not fit its tile is refused, with its line") {
  const std::string used = place_below(1);
  const std::string message = refusal([](Mut<std::int8_t, 8> z) { z.store(z.load() + 128); });
  CHECK_THAT(message, ContainsSubstring(used + ": the number 128 does not fit in i8; use one that does, or st::cast"));

  CHECK_THAT((refusal_of_number<std::int8_t, -129>()), ContainsSubstring("-129 does not fit in i8"));
  CHECK_THAT((refusal_of_number<std::uint64_t, -1>()), ContainsSubstring("-1 does not fit in u64"));
  CHECK_THAT((refusal_of_number<std::int64_t, ~0ULL>()), ContainsSubstring("18446744073709551615 does not fit in i64"));
  CHECK_THAT((refusal_of_number<bool, 2>()), ContainsSubstring("2 does not fit in bool"));
  CHECK_THAT((refusal_of_number<f16, 65520>()), ContainsSubstring("65520 does not fit in f16"));
  CHECK_THAT((refusal_of_number<f8e4m3, 449>()), ContainsSubstring("449 does not fit in f8e4m3"));
  CHECK_THAT(refusal([](Output z) { z.store(1e39); }), ContainsSubstring("1e+39 does not fit in f32"));
}

TEST_CASE("operations never blame a line of safetile's own headers") {
  const detail::ir::Function function = trace([](Mut<float, 8, 8> z, Ref<float, dyn, dyn> x, Scalar<int> row) {
    z[1].store(x.at(row, 2));
    z.store(mma(z.load(pad(1)), load_tile<8, 8>(x, {row, 0}), 0));
  });
  detail::ir::walk(function.body, [](const detail::ir::Op& op) {
    CHECK_THAT(op.location.file, !ContainsSubstring("include/safetile"));
  });
}

TEST_CASE("the extremes of each type fit it") {
  CHECK(refusal_of_number<std::int8_t, -128>() == "accepted");
  CHECK(refusal_of_number<std::uint8_t, 255>() == "accepted");
  CHECK(refusal_of_number<std::uint64_t, ~0ULL>() == "accepted");
  CHECK(refusal_of_number<f16, 65504>() == "accepted");
  CHECK(refusal_of_number<f8e4m3, -448>() == "accepted");
  CHECK_THAT(printed([](Mut<f8e5m2, 8> z) { z.store(-std::numeric_limits<float>::infinity()); }),
             ContainsSubstring("-inf:f8e5m2"));
}

TEST_CASE("a number beside a narrow float tile is kept in f32") {
  CHECK_THAT(printed([](Mut<f16, 8> z) { z.store(z.load() * 1e-9); }), ContainsSubstring("1e-09:f32"));
}

TEST_CASE("a tile holds 131072 elements, and no more") {
  CHECK(refusal([](Mut<float, 512, 256> z) { z.store(0); }) == "accepted");
  const std::string used = place_below(1);
  const std::string message = refusal([](Mut<float, 513, 256> z) { z.store(0); });
  CHECK_THAT(message, ContainsSubstring(used + ": a [513, 256] tile has 131328 elements, and the limit is 131072"));
}

TEST_CASE("a tile whose size overflows 64 bits is refused too") {
  CHECK_THAT(refusal([](Mut<float, 65536, 65536, 65536, 65536> z) { z.store(0); }),
             ContainsSubstring("use a smaller tile, or loop over it"));
}

TEST_CASE("require refuses a condition on loaded data or on the program's position, with its line") {
  const std::string used = place_below(1);
  const std::string message = refusal([](Ref<int, dyn> x) { require(x.at(0) > 0, "positive"); });
  CHECK_THAT(message, ContainsSubstring(used + ": st::require takes only what is known at launch"));
  CHECK_THAT(message, ContainsSubstring("use st::check for the rest"));
  CHECK_THAT(refusal([](Output z) { require(z.index(0) < 4, "few"); }), ContainsSubstring("known at launch"));
}

TEST_CASE("require accepts extents and scalar arguments, and leaves nothing in the kernel") {
  CHECK_THAT(printed([](Ref<int, dyn> x, Index n) { require(x.extent(0) % n == 0, "whole groups"); }),
             !ContainsSubstring("whole groups"));
}

TEST_CASE("an axis that does not exist is refused") {
  CHECK_THAT(refusal([](Ref<int, dyn, dyn> x) { x[0].extent(1); }),
             ContainsSubstring("argument 0 has rank 1 here, and no axis 1"));
  CHECK_THAT(refusal([] { program_id(6); }), ContainsSubstring("the grid has axes 0 to 5, and no axis 6"));
}

TEST_CASE("a load with two pads is refused") {
  CHECK_THAT(refusal([](Output z) { z.load(pad(0), pad(1)); }),
             ContainsSubstring("an access takes one st::pad and one st::mask"));
}

}  // namespace
}  // namespace safetile::testing
