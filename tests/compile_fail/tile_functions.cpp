// Folds, sorts and rearrangements that do not fit their tiles.
#include "tests/compile_fail/mistake.hpp"

using Floats = st::Tile<float, 8>;
using Matrix = st::Tile<float, 4, 8>;

#if TWINS || A_PERMUTATION_THAT_REPEATS_AN_AXIS  // give permute each axis of the tile once
auto turn(Matrix a) { return st::permute<1, MISTAKE(1, 0)>(a); }
#endif

#if TWINS || JOINED_TILES_THAT_DIFFER_ON_ANOTHER_AXIS  // whose extents differ only along the axis that joins them
auto join(Matrix a, st::Tile<float, 4, 3> b) { return st::concatenate<MISTAKE(0, 1)>(a, b); }
#endif

#if TWINS || A_SCATTER_INTO_A_TILE_WITH_NO_MASK  // add st::mask(m), or st::all
auto count(Floats a, st::Index i) { return MISTAKE(st::scatter_add(a, {i}, 1), st::scatter_add(a, {i}, 1, st::all)); }
#endif

#if TWINS || A_SCAN_ALONG_NO_AXIS  // name an axis from 0 to the tile's rank
auto running(Floats a) { return st::scan_sum<MISTAKE(1, 0)>(a); }
#endif

#if TWINS || A_COMBINER_THAT_RETURNS_A_TILE  // use a number or a scalar for each tile
auto widen(Floats a) {
  return st::reduce<0>(a, 0, [&](auto left, auto right) { return left + right + MISTAKE(a, 0); });
}
#endif

#if TWINS || A_COMBINER_OF_ONE_VALUE  // give the combiner a scalar parameter for each tile on the left
auto total(Floats a) {
  return st::scan<0>(a, 0, MISTAKE([](auto x) { return x; }, [](auto x, auto y) { return x + y; }));
}
#endif

#if TWINS || MORE_TOP_ELEMENTS_THAN_THERE_ARE  // with a count from 1 to the tile's extent
auto best(Matrix a) { return st::top_k<0, MISTAKE(5, 4)>(a); }
#endif
