// Element types and shapes that do not fit each other.
#include "tests/compile_fail/mistake.hpp"

using Floats = st::Tile<float, 8>;
using Integers = st::Tile<int, 8>;
using Matrix = st::Tile<st::f16, 16, 32>;

#if TWINS || SHAPES_THAT_DO_NOT_BROADCAST  // make their extents equal or 1
auto add(Floats a, st::Tile<float, MISTAKE(4, 1)> b) { return a + b; }
#endif

#if TWINS || A_FLOAT_PLUS_AN_INTEGER_TILE  // do not mix: convert one with st::cast
auto mix(Floats a, Integers b) { return a + MISTAKE(b, st::cast<float>(b)); }
#endif

#if TWINS || MIXED_SIGNEDNESS  // do not mix: convert one with st::cast
auto signs(Integers a, st::Tile<MISTAKE(unsigned, short), 8> b) { return a + b; }
#endif

#if TWINS || A_FRACTION_WITH_AN_INTEGER_TILE  // convert the tile with st::cast<float>
auto halve(Integers a) { return a * MISTAKE(0.5, 2); }
#endif

#if TWINS || A_NARROWING_ASSIGNMENT  // convert one with st::cast
Integers narrow(st::Tile<MISTAKE(long, short), 8> a) { return a; }
#endif

#if TWINS || A_NATIVE_IF_ON_A_TRACED_VALUE  // a traced value has no truth value: use st::if_
void branch(st::Index i) {
  MISTAKE(if (i < 3) i = 0, st::if_(i < 3, [&] { i = 0; }));
}
#endif

#if TWINS || A_TILE_WITH_A_DYN_AXIS  // give every axis of a tile a fixed extent
void unsized() { const st::Tile<float, MISTAKE(dyn, 8)> tile; }
#endif

#if TWINS || A_RESHAPE_THAT_LOSES_ELEMENTS  // reshape to a shape with the same number of elements
auto fold(Floats a) { return st::reshape<2, MISTAKE(3, 4)>(a); }
#endif

#if TWINS || A_REDUCTION_ALONG_NO_AXIS  // reduce along an axis from 0 to the tile's rank
auto total(Floats a) { return st::reduce_sum<MISTAKE(1, 0)>(a); }
#endif

#if TWINS || AN_MMA_OF_UNEQUAL_INNER_EXTENTS  // give mma an [M, K] and a [K, N] tile
auto square(Matrix a) { return st::mma(a, MISTAKE(a, st::transpose(a)), 0); }
#endif

#if TWINS || AN_MMA_OF_TWO_TYPES  // give mma two tiles of one element type
auto unlike(Matrix a, st::Tile<MISTAKE(st::bf16, st::f16), 32, 8> b) { return st::mma(a, b, 0); }
#endif

#if TWINS || AN_MMA_WITH_A_NARROW_SUM  // give mma a float sum
auto lossy(Matrix a, st::Tile<MISTAKE(st::f16, float), 16, 16> sum) { return st::mma(a, st::transpose(a), sum); }
#endif

#if TWINS || EXP_OF_INTEGERS  // this needs a float tile: convert with st::cast<float>
auto grow(MISTAKE(Integers, Floats) a) { return st::exp(a); }
#endif

#if TWINS || A_TILE_OF_RANK_7  // use at most 6 axes
template <int... More>
using Deep = st::Tile<float, 1, 1, 1, 1, 1, 1, More...>;
auto deep() { return Deep<MISTAKE(1, )>(0); }
#endif
