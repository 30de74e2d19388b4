// Random mixes of stores, loops and rearranging, to catch a tile that is fused too late or overwritten too early.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "tests/cpu/compare.hpp"
#include "tests/support/trace.hpp"

namespace safetile::testing {
namespace {

constexpr int side = 18;
using Square = Tile<std::int32_t, side, side>;
using Output = Mut<std::int32_t, side, side>;
using Variables = std::array<Square, 3>;

// A loop's body is traced twice, so each region draws from a seed of its own.
void random_statements(Output& z, Variables& tiles, unsigned seed, int depth) {
  std::mt19937 random(seed);
  for (int statement = 0; statement < 8 - 2 * depth; ++statement) {
    Square& to = tiles[random() % tiles.size()];
    Square& a = tiles[random() % tiles.size()];
    const Square& b = tiles[random() % tiles.size()];
    const unsigned inner = random();
    const int offset = static_cast<int>(random() % 3) - 1;
    switch (random() % (depth < 2 ? 15 : 12)) {
      case 0: to = a + b; break;
      case 1: to = a / 3 - b; break;
      case 2: to = transpose(a); break;
      case 3: to = a - reduce_sum<0>(b); break;
      case 4: to = a ^ reduce_max<1>(b); break;
      case 5: to = mma(a, b, to); break;
      case 6: to = reshape<side, side>(transpose(reshape<side / 2, 2 * side>(a))); break;
      case 7: to = z.load() + a; break;
      case 8: to = load_at<side, side>(z, {offset, 0}, mask(a > b)); break;
      case 9: z.store(a); break;
      case 10: store_at(z, {0, offset}, a, mask(b > 0)); break;
      case 11: std::swap(to, a); break;
      case 12:
        if_(z.index(0) == offset, [&] { random_statements(z, tiles, inner, depth + 1); },
            [&] { random_statements(z, tiles, inner + 1, depth + 1); });
        break;
      default:
        for ([[maybe_unused]] auto turn : range(z.index(0) + offset + 1)) random_statements(z, tiles, inner, depth + 1);
    }
  }
}

TEST_CASE("random programs agree with the reference") {
  static unsigned seed = 0;  // A kernel cannot capture it.
  for (seed = 0; seed < 9; ++seed) {
    CAPTURE(seed);
    const ir::Function function = trace([](Output z, Ref<std::int32_t, dyn, dyn> x) {
      Variables tiles{z.load(), x.load_like(z), x.load_like(z) * z.load()};
      random_statements(z, tiles, seed, 0);
      z.store(z.load() + 3 * tiles[0] + 5 * tiles[1] + 7 * tiles[2]);
    });
    check_matches_reference(function, {Array(DType::i32, {2 * side - 1, side}),
                                       Array(DType::i32, {2 * side - 1, side}, static_cast<Layout>(seed % 3))});
  }
}

}  // namespace
}  // namespace safetile::testing
